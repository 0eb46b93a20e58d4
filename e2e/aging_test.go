package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// This file sorts first, and t.Parallel resumes its test last, so the ticket ages while the others run.
func TestAnExpiredTicketIsRefused(t *testing.T) {
	r := harness.Cluster(t, rig.Options{})
	token := r.Provider.APIToken("slow")
	ticket := ticketFor(t, r, rig.Call{Token: token})
	expires := time.Now().Add(62 * time.Second)
	t.Parallel()

	time.Sleep(time.Until(expires))
	harness.Denied(t, r.Do(rig.Call{Target: ticket, Token: token}), http.StatusBadRequest, "ticket_expired")
}
