package authz

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/field"
)

// compileHeaders checks the headers that a route reads and sets, and makes their names lower-case.
func (rt *route) compileHeaders(errs *field.Errors) {
	if rt.Public && (rt.CredentialHeader != "" || rt.TokenHeader != "" || len(rt.ClaimHeaders) > 0) {
		errs.Add("public", "a public route has no credentialHeader, tokenHeader or claimHeaders; remove them")
	}
	rt.CredentialHeader = headerName(errs, "credentialHeader", cmp.Or(rt.CredentialHeader, authorization))
	rt.TokenHeader = headerName(errs, "tokenHeader", cmp.Or(rt.TokenHeader, authorization))
	if rt.KeepAuthorization && !rt.Public &&
		(rt.TokenHeader == authorization || rt.Exchange != nil && rt.CredentialHeader == authorization) {
		errs.Add("keepAuthorization", "this route uses Authorization itself; remove this, or set credentialHeader and tokenHeader")
	}

	taken := []string{authorization, rt.TokenHeader}
	for _, header := range slices.Sorted(maps.Keys(rt.ClaimHeaders)) {
		key := "claimHeaders." + header
		name := headerName(errs, key, header)
		if slices.Contains(taken, name) || rt.ClaimHeaders[header] == "" {
			errs.Add(key, "needs a header that nothing else sets, and the name of a claim")
		}
		taken = append(taken, name)
		rt.claimHeaders = append(rt.claimHeaders, Header{name, rt.ClaimHeaders[header]})
	}
}

func headerName(errs *field.Errors, key, name string) string {
	name = strings.ToLower(name)
	reserved := strings.Fields("host cookie referer origin connection upgrade te trailer transfer-encoding content-length content-type")
	if !isToken(name) || slices.Contains(reserved, name) || strings.HasPrefix(name, "x-envoy-") {
		errs.Add(key, "%q is not a header that a route can use; choose one such as X-App-Token", name)
	}
	if strings.Count(name, "-")+strings.Count(name, "_") > 6 {
		errs.Add(key, "has over six dashes, too many to remove each of its spellings; shorten it")
	}
	return name
}

func (rt *route) guardedHeaders() []string {
	names := []string{authorization, rt.CredentialHeader, rt.TokenHeader}
	for _, h := range rt.claimHeaders {
		names = append(names, h.Name)
	}
	var all []string
	for _, name := range names {
		all = append(all, spellings(name)...)
	}
	return all
}

// spellings returns name with every mix of "-" and "_", which CGI and its heirs read alike. They are
// listed, and not looked for, because an HTTP check is not shown every header.
func spellings(name string) []string {
	i := strings.IndexAny(name, "-_")
	if i < 0 {
		return []string{name}
	}
	var all []string
	for _, rest := range spellings(name[i+1:]) {
		all = append(all, name[:i]+"-"+rest, name[:i]+"_"+rest)
	}
	return all
}
