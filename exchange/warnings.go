package exchange

import "github.com/authzbridge/authzbridge/internal/base/field"

// Warnings lists the settings that the provider accepts, but that do not do what they seem to.
func (t *Target) Warnings() []ConfigError {
	var warnings field.Errors
	p, name, given := t.preset, t.client.opts.Preset, t.params()
	for _, param := range p.ignored {
		if len(given[param]) > 0 {
			setting := "it"
			if param == "actor_token" {
				setting = "the provider's actor"
			}
			warnings.Add(settingOf(param), "%s ignores %s, so it does not limit the token; remove %s", name, param, setting)
		}
	}
	for _, param := range p.advised {
		if len(given[param]) == 0 {
			warnings.Add(settingOf(param), "without it %s issues a token for every audience that the client can reach; set it", name)
		}
	}
	return warnings
}

// Warnings lists the settings that are valid, but that do not do what they seem to.
func (v *Verifier) Warnings() []ConfigError {
	var warnings field.Errors
	if v.client.preset.subjectKeyIsPrivate {
		warnings.Add("", "%s publishes no key for the API tokens that it exchanges, so every one of them would be refused; remove validate", v.client.opts.Preset)
	}
	return warnings
}
