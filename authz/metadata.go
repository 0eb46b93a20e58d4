package authz

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/authz/internal/match"
	"github.com/authzbridge/authzbridge/internal/base/field"
)

// The document is at its well-known address, and under /_bridge/ too, which every gateway can serve.
const (
	wellKnownMetadataPath = "/.well-known/oauth-protected-resource"
	bridgeMetadataPath    = match.BridgePrefix + "/oauth-protected-resource"
)

// ResourceMetadata is a route's RFC 9728 document, by which a client finds where to get a token.
type ResourceMetadata struct {
	// Resource defaults to the URL that the document is asked for.
	Resource string `json:"resource"`
	// AuthorizationServers defaults to the issuer of the route's provider.
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported,omitempty"`
	Name                 string   `json:"resource_name,omitempty"`
}

func (rt *route) compileMetadata() error {
	var errs field.Errors
	m := *rt.Metadata
	rt.Metadata = &m
	switch {
	case !rt.takesBearer():
		errs.Add("", "describes a route that takes bearer tokens, so it needs exchange or validate")
	case len(rt.authorizationServers()) == 0:
		errs.Add("authorizationServers", "list the issuer of callers' tokens here, or set issuer on the provider")
	}

	notURL := func(raw string) bool {
		u, err := url.Parse(raw)
		return err != nil || u.Scheme == "" || u.Host == "" || u.Fragment != ""
	}
	if m.Resource != "" && notURL(m.Resource) {
		errs.Add("resource", "must be a URL with no fragment")
	}
	if slices.ContainsFunc(m.AuthorizationServers, notURL) {
		errs.Add("authorizationServers", "must be URLs with no fragment")
	}
	return errs.Err()
}

// authorizationServers spells an issuer as its provider does, since clients compare it letter for letter.
func (rt *route) authorizationServers() []string {
	switch {
	case len(rt.Metadata.AuthorizationServers) > 0:
		return rt.Metadata.AuthorizationServers
	case !rt.exchangesCaller():
		return rt.Verifier.Issuers()[:1]
	case rt.Exchange.Client().Issuer() != "":
		return []string{rt.Exchange.Client().Known().Issuer}
	}
	return nil
}

// document merges those of the routes, so that a client learns of every issuer.
func (c *choice) document() (merged ResourceMetadata) {
	add := func(list, items []string) []string {
		return append(list, slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(list, item) })...)
	}
	for _, rt := range append([]*route{c.first}, c.routes...) {
		if m := rt.Metadata; m != nil {
			merged.Resource, merged.Name = cmp.Or(merged.Resource, m.Resource), cmp.Or(merged.Name, m.Name)
			merged.AuthorizationServers, merged.Scopes = add(merged.AuthorizationServers, rt.authorizationServers()), add(merged.Scopes, m.Scopes)
		}
	}
	return merged
}

// metadata answers a request for a document under base, if a route publishes one.
func (s *snapshot) metadata(site *site, r *Request, base string) (Reply, bool) {
	if !match.UnderPrefix(r.path(), base) {
		return Reply{}, false
	}
	resourcePath := strings.TrimPrefix(r.path(), base)
	c, found := site.documents.Longest(resourcePath)
	if !found {
		return Reply{}, false
	}

	// The document is public, so a client in any page may read it.
	reply := Reply{Status: http.StatusOK, Code: "resource_metadata", documentURL: bridgeMetadataPath + resourcePath}.
		With("Access-Control-Allow-Origin", "*")
	switch r.Method {
	case http.MethodOptions:
		reply.Status = http.StatusNoContent
		return reply.With("Access-Control-Allow-Headers", "*"), true
	case http.MethodGet, http.MethodHead:
		document := struct {
			ResourceMetadata
			BearerMethods []string `json:"bearer_methods_supported"`
		}{c.document(), []string{"header"}}
		document.Resource = cmp.Or(document.Resource, s.visit(r).Origin()+resourcePath)
		reply.Body, _ = json.Marshal(document) // plain fields cannot fail
		return reply.With("Content-Type", "application/json"), true
	}
	return Reply{}, false
}
