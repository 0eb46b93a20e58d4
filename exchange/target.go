package exchange

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/exchange/internal/schedule"
	"github.com/authzbridge/authzbridge/internal/base/claims"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// Params say what token is wanted.
type Params struct {
	Audience, Resource, Scopes []string
	// ClientID overrides the provider's.
	ClientID string
	// The token types are URIs or short names such as "jwt", or "none". The preset has the defaults.
	SubjectTokenType, RequestedTokenType string
	// Extra adds to the provider's Params, and replaces those of the same name.
	Extra url.Values
	// Grant defaults to the preset's, which is TokenExchange for all but Entra.
	Grant GrantType
}

// Target is a provider and the parameters of an exchange. [Target.Exchange] adds the subject token.
type Target struct {
	client   *Client
	clientID string
	auth     ClientAuth
	form     url.Values
	grant    GrantType
	// preset and rules are the client's, as far as they hold for grant.
	preset *preset
	rules  errorRules
}

// Target checks p against the provider's rules. Errors name its fields by their configuration keys.
func (c *Client) Target(p Params) (*Target, error) {
	var errs field.Errors
	t := &Target{client: c, clientID: cmp.Or(p.ClientID, c.opts.ClientID), auth: c.opts.ClientAuth, form: url.Values{}}
	t.grant = cmp.Or(p.Grant, c.preset.grant, TokenExchange)
	if t.preset, t.rules = c.preset.forGrant(t.grant), c.rules; t.preset != &c.preset {
		t.rules.preset = c.rules.ofOtherGrants().preset
	}
	if t.preset.publicExchange {
		t.auth = AuthNone
	}
	set := func(name string, values ...string) {
		if len(values) > 0 && values[0] != "" {
			t.form[name] = values
		}
	}

	if c.opts.KeysOnly {
		errs.Add("provider", "has keysOnly, so it exchanges nothing; choose another")
	}
	checkParams(&errs, p.Extra)
	for _, params := range []url.Values{c.opts.Params, p.Extra, t.preset.fixed} {
		maps.Copy(t.form, params)
	}
	grantType, _ := t.grant.parameters()
	if set("grant_type", grantType); grantType == "" {
		errs.Add("grant", "use %s, %s or %s", TokenExchange, JWTBearer, ClientCredentials)
	}
	set("audience", p.Audience...)
	set("resource", p.Resource...)
	set("scope", strings.Join(p.Scopes, " "))
	requested, subject := t.tokenTypes(&errs, p)
	set("requested_token_type", requested)
	set("subject_token_type", subject)
	if c.opts.Actor != nil && (t.grant == TokenExchange || t.preset == &c.preset) {
		set("actor_token_type", tokenType(&errs, "", cmp.Or(c.opts.Actor.TokenType, "access_token")))
	}

	t.checkRules(&errs)
	if len(errs) > 0 {
		return nil, errs
	}
	return t, nil
}

// tokenTypes returns the URIs to send, each of which may be empty.
func (t *Target) tokenTypes(errs *field.Errors, p Params) (requested, subject string) {
	if t.grant != TokenExchange {
		refuse := func(key, name string) {
			if name != "" && name != noTokenType {
				errs.Add(key, "the %s grant does not support it; remove it", t.grant)
			}
		}
		refuse("requestedTokenType", p.RequestedTokenType)
		refuse("subjectTokenType", p.SubjectTokenType)
		return "", ""
	}
	requested = tokenType(errs, "requestedTokenType", cmp.Or(p.RequestedTokenType, t.preset.requestedType, "access_token"))
	usual := cmp.Or(t.preset.subjectType, "access_token")
	if p.RequestedTokenType == "id-jag" { // it is issued for an ID token
		usual = "id_token"
	}
	return requested, tokenType(errs, "subjectTokenType", cmp.Or(p.SubjectTokenType, usual))
}

// params returns the form as the preset's rules see it, with a placeholder for any actor token.
func (t *Target) params() url.Values {
	params := maps.Clone(t.form)
	params["actor_token"] = params["actor_token_type"]
	return params
}

func (t *Target) checkRules(errs *field.Errors) {
	p, name, given := t.preset, t.client.opts.Preset, t.params()
	if t.clientID != "" {
		given.Set("client_id", t.clientID)
	} else if t.auth != AuthNone && !slices.Contains(p.required, "client_id") {
		errs.Add("clientId", "client authentication needs it; set it here or on the provider")
	}

	for _, param := range p.required {
		if len(given[param]) == 0 {
			errs.Add(settingOf(param), "the %s preset requires it", name)
		}
	}
	for _, param := range p.refused {
		if len(given[param]) > 0 {
			errs.Add(settingOf(param), "the %s preset does not support %s; remove it", name, param)
		}
	}
	for _, param := range p.single {
		if len(given[param]) > 1 {
			errs.Add(settingOf(param), "the %s preset takes only one", name)
		}
	}
	if audience := given.Get("audience"); p.audienceIsClient && audience != "" && audience != t.clientID {
		errs.Add("audience", "with the %s preset it must equal the client id; set clientId: %s beside it", name, audience)
	}
	for _, resource := range given["resource"] {
		if u, err := url.Parse(resource); err != nil || !u.IsAbs() || u.Fragment != "" {
			errs.Add("resource", "must be an absolute URI with no fragment")
		}
	}
}

// settingOf returns the configuration key that sets a form parameter.
func settingOf(param string) string {
	return cmp.Or(map[string]string{
		"audience": "audience", "resource": "resource", "scope": "scopes", "client_id": "clientId", "actor_token": "provider",
		"subject_token_type": "subjectTokenType", "requested_token_type": "requestedTokenType",
	}[param], "params."+param)
}

func tokenType(errs *field.Errors, key, name string) string {
	switch name {
	case "access_token", "id_token", "jwt", "saml1", "saml2", "id-jag":
		return tokenTypePrefix + name
	case noTokenType:
		return ""
	}
	if name != "" && !strings.Contains(name, ":") {
		errs.Add(key, "use access_token, id_token, jwt, id-jag, saml1, saml2, a URI or none")
	}
	return name
}

// Client returns the target's provider.
func (t *Target) Client() *Client { return t.client }

// Identity lists all that decides which token a subject gets, and no secret. Targets with the same
// identity can share their tokens.
func (t *Target) Identity() []string {
	o := &t.client.opts
	identity := []string{o.Issuer, o.TokenEndpoint, t.clientID, t.form.Encode()}
	if o.Actor != nil {
		identity = append(identity, t.client.name, o.ClientID, o.Actor.Token.File, strings.Join(o.Actor.Scopes, " "))
	}
	// A file's path stands for its token, which rotates. One that is given inline has no other name.
	if o.Actor != nil && o.Actor.Token.Value != "" {
		identity = append(identity, fmt.Sprintf("%x", sha256.Sum256([]byte("actor "+o.Actor.Token.Value))))
	}
	return identity
}

// Screen returns a rejection if the form of subject shows that it is not one of the provider's
// tokens. It makes no network call.
func (t *Target) Screen(subject string) error {
	if !t.preset.subjectIsJWS {
		return nil
	}
	if alg := claims.Segment(subject, 0).Text("alg"); alg == "" || strings.EqualFold(alg, "none") {
		return unsent(Rejected, "the token is not a signed JWS, so the provider was not asked")
	}
	return nil
}

// SubjectExpiry returns when subject says that it ends, or zero. That is unverified, so it may only
// ever shorten a lifetime.
func (t *Target) SubjectExpiry(subject string) time.Time {
	return claims.Of(subject).Time(cmp.Or(t.preset.expiryClaim, "exp"))
}

// RevocableFrom returns when the provider starts to honour a revocation of subject. That is zero, or
// past, for all but a new token of a provider that has a grace period.
func (t *Target) RevocableFrom(subject string) time.Time {
	grace := t.preset.revocationGrace
	if grace == 0 {
		return time.Time{}
	}
	issued := claims.Of(subject).Time("issued_at")
	if issued.IsZero() {
		return time.Time{}
	}
	return Sooner(issued, time.Now()).Add(grace + maxSkew)
}

// Exchange swaps subject for a token. An urgent exchange goes ahead of the queue. It is tried once, and
// while the provider is down it fails at once, unless it can be the next probe.
func (t *Target) Exchange(ctx context.Context, subject string, urgent bool) (Token, error) {
	if err := t.Screen(subject); err != nil {
		return Token{}, err
	}
	rank := schedule.Stranger
	if urgent {
		rank = schedule.Urgent
	}
	return t.client.inTurn(ctx, rank, subject, func(ctx context.Context) (Token, error) { return t.send(ctx, subject) })
}

func (t *Target) send(ctx context.Context, subject string) (Token, error) {
	c := t.client
	if !t.form.Has("actor_token_type") {
		return t.request(ctx, subject, "")
	}
	actor, err := c.actorToken(ctx)
	if err != nil {
		return Token{}, err
	}
	token, err := t.request(ctx, subject, actor)
	if err == nil || AsError(err).Class != Rejected || !c.opts.Actor.ClientCredentials {
		return token, err
	}

	switch newer, actorErr := c.replaceActor(ctx, actor); {
	case actorErr != nil:
		return Token{}, actorErr
	case newer == actor:
		return Token{}, err
	default:
		return t.request(ctx, subject, newer)
	}
}

func (t *Target) request(ctx context.Context, subject, actor string) (Token, error) {
	c := t.client
	form := maps.Clone(t.form)
	if _, name := t.grant.parameters(); name != "" {
		form.Set(name, subject)
	}
	if actor != "" {
		form.Set("actor_token", actor)
	}
	token, err := c.requestToken(ctx, tokenRequest{form: form, clientID: t.clientID, auth: t.auth, rules: t.rules, repeatable: !t.SpendsSubject()})
	if e, ok := errors.AsType[*Error](err); ok && e.Class == Rejected && t.grant == ClientCredentials {
		e.Class, e.Challenge, e.Personal = Misconfigured, "", false
		e.Reason = "the client may not have a token of its own; " + c.clientSettings(t.auth) + ", and exchange.scopes"
	}
	if err == nil && token.AccessToken == subject {
		return Token{}, &Error{Class: Unusable, Reason: "the provider returned the caller's own token; check exchange.audience and exchange.scopes"}
	}
	return token, err
}
