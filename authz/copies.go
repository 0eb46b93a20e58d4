package authz

import (
	"slices"
	"strings"

	"github.com/authzbridge/authzbridge/internal/base/header"
)

// copiesParam is how a gateway that copies only a list of the answer's headers says which. If that list
// is older than the routes, the application would get a client's own value, so the bridge refuses instead.
const copiesParam = "authzbridge-copies"

// deniedUnlessCopied refuses a request unless the gateway copies each header that d sets, and some
// spelling of each of removed. copies is the value of copiesParam, and empty if the gateway has not said.
func (d Decision) deniedUnlessCopied(copies string, removed ...string) Decision {
	if copies == "" {
		return d
	}
	copied := strings.Split(strings.ToLower(copies), ",")
	lacking := slices.DeleteFunc(removed, func(name string) bool {
		return slices.ContainsFunc(copied, func(other string) bool { return header.ReadAlike(name, other) })
	})
	for _, h := range d.Set {
		if !slices.Contains(copied, h.Name) {
			lacking = append(lacking, h.Name)
		}
	}
	if len(lacking) == 0 {
		return d
	}
	return d.denied(gatewayMisconfigured().Because(
		"the gateway does not copy " + strings.Join(lacking, ", ") + "; print its side again with authzbridge wiring"))
}
