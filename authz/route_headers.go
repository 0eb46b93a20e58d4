package authz

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/field"
	"github.com/authzbridge/authzbridge/internal/base/header"
)

// compileHeaders checks the headers that a route reads and sets, and makes their names lower-case.
func (rt *route) compileHeaders(errs *field.Errors) {
	if rt.Public && (rt.CredentialHeader != "" || rt.TokenHeader != "" || len(rt.ClaimHeaders) > 0) {
		errs.Add("public", "a public route has no credentialHeader, tokenHeader or claimHeaders; remove them")
	}
	onlyValidates := rt.Verifier != nil && rt.Exchange == nil
	if onlyValidates && rt.Login == nil && rt.TokenHeader != "" {
		errs.Add("tokenHeader", "a route with no exchange has no new token; remove this, and pass the caller's with keepAuthorization")
	}
	rt.CredentialHeader = headerName(errs, "credentialHeader", cmp.Or(rt.CredentialHeader, authorization))
	rt.TokenHeader = headerName(errs, "tokenHeader", cmp.Or(rt.TokenHeader, authorization))
	if rt.KeepAuthorization && !rt.Public && !onlyValidates &&
		(rt.TokenHeader == authorization || rt.Exchange != nil && rt.CredentialHeader == authorization) {
		errs.Add("keepAuthorization", "this route uses Authorization itself; remove this, or set credentialHeader and tokenHeader")
	}

	taken := map[string]bool{authorization: true, rt.TokenHeader: true}
	if onlyValidates && rt.KeepAuthorization {
		taken[rt.CredentialHeader] = true
	}
	if rt.Login != nil && rt.Login.IDTokenHeader != "" {
		rt.idTokenHeader = headerName(errs, "login.idTokenHeader", rt.Login.IDTokenHeader)
		if taken[rt.idTokenHeader] || rt.idTokenHeader == rt.CredentialHeader {
			errs.Add("login.idTokenHeader", "needs a header that nothing else uses, such as X-Id-Token")
		}
		taken[rt.idTokenHeader] = true
	}
	for _, given := range slices.Sorted(maps.Keys(rt.ClaimHeaders)) {
		key := "claimHeaders." + given
		name := headerName(errs, key, given)
		if taken[name] || rt.ClaimHeaders[given] == "" {
			errs.Add(key, "needs a header that nothing else sets, and the name of a claim")
		}
		taken[name] = true
		rt.claimHeaders = append(rt.claimHeaders, Header{name, rt.ClaimHeaders[given]})
	}
}

func headerName(errs *field.Errors, key, name string) string {
	name = strings.ToLower(name)
	reserved := strings.Fields("host cookie referer origin connection upgrade te trailer transfer-encoding content-length content-type")
	if !header.IsToken(name) || slices.Contains(reserved, name) || strings.HasPrefix(name, "x-envoy-") {
		errs.Add(key, "%q is not a header that a route can use; choose one such as X-App-Token", name)
	}
	if strings.Count(name, "-")+strings.Count(name, "_") > 6 {
		errs.Add(key, "has over six dashes, too many to remove each of its spellings; shorten it")
	}
	return name
}

// guardedHeaders returns the sorted names of the headers that a client must not set.
func guardedHeaders(routes []*route) []string {
	names := []string{authorization}
	for _, rt := range routes {
		names = append(names, rt.CredentialHeader, rt.TokenHeader)
		if rt.idTokenHeader != "" {
			names = append(names, rt.idTokenHeader)
		}
		for _, h := range rt.claimHeaders {
			names = append(names, h.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
