package contract

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/e2e/harness"
	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// RunLifecycle reloads, drains and then kills every replica, so it comes last. whenDown is the
// gateway's status once they are gone.
func (g Gateway) RunLifecycle(t *testing.T, whenDown int) {
	t.Run("a claim header that the gateway has not been told of cannot be forged", g.newClaimHeader)
	t.Run("a bridge that is draining still serves streams", g.draining)
	t.Run("nothing passes while the bridge is down", func(t *testing.T) { g.bridgeDown(t, whenDown) })
}

func (g Gateway) newClaimHeader(t *testing.T) {
	g.Reload(t, strings.Replace(g.Rig.Config, "{X-User: sub}", "{X-User: sub, X-Team: sub}", 1))
	defer g.Reload(t, g.Rig.Config)

	if !g.NoALPN {
		harness.Eventually(t, 10*time.Second, func() error {
			caller, err := g.callGRPC(t.Context(), g.Rig.Provider.APIToken("member"), "x-team", "admins")
			if caller == "member member member" || errors.Is(err, errMisconfigured) {
				return nil
			}
			return fmt.Errorf("a gRPC call arrived as %q (error: %w)", caller, err)
		})
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		forged := http.Header{"X-Team": {"admins"}}
		protected := rig.Call{Method: method, Token: g.Rig.Provider.APIToken("member"), Header: forged}
		public := rig.Call{Method: method, Target: "/public", Header: forged}
		if g.Mode != ForwardAuth {
			wantHeader(t, g.arrive(t, protected).Header, "X-Team", "member")
			wantHeader(t, g.arrive(t, public).Header, "X-Team")
			continue
		}
		g.deny(t, protected, http.StatusBadGateway, "gateway_misconfigured")
		g.deny(t, public, http.StatusBadGateway, "gateway_misconfigured")
		g.arrive(t, rig.Call{Method: method, Target: "/public"})
		forged.Set("Origin", g.Origin(PageHost))
		forged.Set("Access-Control-Request-Method", method)
		g.deny(t, rig.Call{Method: http.MethodOptions, Header: forged}, http.StatusBadGateway, "gateway_misconfigured")
	}
}

// Reload gives every replica a new configuration, and waits until it is in force.
func (g Gateway) Reload(t *testing.T, config string) {
	const applied = `"msg":"reloaded"`
	for _, b := range g.Rig.Bridges() {
		before := strings.Count(b.Output(), applied)
		harness.Must(t, b.WriteConfig(config))
		harness.Eventually(t, 20*time.Second, func() error {
			if strings.Count(b.Output(), applied) == before {
				return errors.New("the bridge has not reloaded")
			}
			return nil
		})
	}
}

func (g Gateway) draining(t *testing.T) {
	for _, b := range g.Rig.Bridges() {
		b.Signal(syscall.SIGTERM)
		harness.Eventually(t, 10*time.Second, func() error {
			if status, err := b.Readiness(); err != nil || status.Ready {
				return fmt.Errorf("the bridge is not draining (error: %w)", err)
			}
			return nil
		})
	}
	g.webSockets(t)
	g.grpcCalls(t)
}

func (g Gateway) bridgeDown(t *testing.T, status int) {
	calls := []rig.Call{{Token: g.Rig.Provider.APIToken("orphan")}, {Target: "/public"}}
	for _, call := range calls {
		g.arrive(t, call)
	}
	for _, b := range g.Rig.Bridges() {
		b.Kill()
	}
	hits := g.Rig.App.Hits()
	for _, call := range calls {
		if result := g.Do(call); result.Status != status || g.Rig.App.Hits() != hits {
			t.Errorf("want %d and nothing at the application, got %s", status, result)
		}
	}
}
