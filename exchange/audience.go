package exchange

import (
	"slices"
	"strings"
)

// AudienceOfScope returns the audience that scope asks for, or "" if it is an ordinary scope. Dex, Zitadel
// and Entra choose the audience by a scope. Their forms count whatever the preset, as any can reach them.
func (c *Client) AudienceOfScope(scope string) string {
	if audience, ok := strings.CutPrefix(scope, "audience:server:client_id:"); ok {
		return audience
	}
	if project, ok := strings.CutPrefix(scope, "urn:zitadel:iam:org:project:id:"); ok {
		return strings.TrimSuffix(project, ":aud")
	}
	slash := strings.LastIndexByte(scope, '/')
	if slash > 0 && (c.preset.scopeStartsWithAudience || strings.HasPrefix(scope, "api://") || strings.HasSuffix(scope, "/.default")) {
		return scope[:slash]
	}
	return ""
}

// NeedsAudience reports whether a token that is asked for without [Params.Audience] is good for every
// audience that the client can reach, whatever else is asked.
func (c *Client) NeedsAudience() bool { return slices.Contains(c.preset.advised, "audience") }
