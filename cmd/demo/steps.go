package main

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// step is one request, and what must come of it.
type step struct {
	title, verdict string
	rig            *rig.Rig
	token          string
	right          func(rig.Result) bool
}

const order = `{"item":"tea"}`

func steps(control, r *rig.Rig) []step {
	token := r.Provider.APIToken("billing")
	arrived := func(result rig.Result) bool {
		e := result.Echo
		return e != nil && e.Method == http.MethodPost && e.BodySHA256 == rig.Digest([]byte(order)) &&
			e.Claim("sub") == "billing" && r.Provider.ExchangesOf("billing") == 1
	}
	return []step{
		{
			"A cold request, with the exchange done inside Check", "Dropped: Envoy's own 403, with no body.",
			control, control.Provider.APIToken("billing"),
			func(result rig.Result) bool { return result.Status == http.StatusForbidden && len(result.Body) == 0 },
		},
		{
			"A cold request, with authzbridge", "Delivered, with its body and the application's own token.",
			r, token,
			func(result rig.Result) bool { return arrived(result) && len(result.Hops) == 3 },
		},
		{
			"The same token again", "Delivered from the cache, with no second exchange.",
			r, token,
			func(result rig.Result) bool { return arrived(result) && len(result.Hops) == 1 },
		},
		{
			"A bad token", "Refused, with a reason.",
			r, "not-a-token",
			func(result rig.Result) bool {
				return result.Status == http.StatusUnauthorized && result.Code == "token_rejected"
			},
		},
	}
}

func (s step) show(number int) error {
	fmt.Printf("\n%d. %s\n", number, s.title)
	result := s.rig.Do(rig.Call{Method: http.MethodPost, Target: "/orders", Token: s.token, Body: []byte(order)})
	for _, hop := range result.Hops {
		fmt.Printf("   %-4s %-18s %d %-17s %6.1f ms\n",
			hop.Method, hop.Path, hop.Status, cmp.Or(hop.Code, http.StatusText(hop.Status)), hop.Time.Seconds()*1000)
	}
	if !s.right(result) {
		return fmt.Errorf("step %d ended in %s", number, result)
	}
	fmt.Println("  ", s.verdict)
	return nil
}
