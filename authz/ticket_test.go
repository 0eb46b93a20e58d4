package authz

import (
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/internal/base/seal"
)

func ticketRing(t testing.TB) *seal.Ring {
	ring, err := seal.NewRing("ticket", testKeys())
	must(t, err)
	return ring
}

// A rollout hands tickets between releases. If this fails, add a version; never change the constant.
func TestATicketOfVersionOneStillOpens(t *testing.T) {
	const text = "Ae41MiRhJfd3Q_6wPQ_q7MBqo818QJVVtK3anCVCHBFv5Y9OJGhM8Z-XGmSmsyr_OeN11LbrZssEITEzw-oqRevRnDgpxDoaY_aYZAQMBWqgIr1g384V810rsJQsNrm1kpnPULpKDlT5P_ZfNqL-v8_XnMgUoMEw"
	got, problem := openTicket(ticketRing(t), text)
	if problem != nil || got.host != "api.test" || got.target != "/a?b" || got.Expires != 1000 || got.BodyLength != 5 ||
		got.Credential != credentialDigest("token") {
		t.Errorf("got %+v (%+v)", got, problem)
	}
}

func FuzzTicket(f *testing.F) {
	ring := ticketRing(f)
	f.Add("api.test", "/a?b", int64(5), uint(9))
	f.Add("", "AQ", int64(-1), uint(0))
	f.Fuzz(func(t *testing.T, host, target string, length int64, at uint) {
		if len(host) > 260 {
			return // hostName refuses it first
		}
		text := ticket{host: host, target: target, ticketFixed: ticketFixed{BodyLength: length}}.seal(ring)
		if got, problem := openTicket(ring, text); problem != nil || got.host != host || got.target != target || got.BodyLength != length {
			t.Fatalf("got %+v (%+v)", got, problem)
		}

		i, other := at%uint(len(text)), "A"
		if text[i] == 'A' {
			other = "B"
		}
		for _, forged := range []string{target, text[:i], text[:i] + other + text[i+1:], text + "AAAA"} {
			if _, problem := openTicket(ring, forged); problem == nil || !strings.HasPrefix(problem.Code, "ticket_") {
				t.Errorf("%q opened", forged)
			}
		}
	})
}
