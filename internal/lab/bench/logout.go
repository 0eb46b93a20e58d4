package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
	"github.com/authzbridge/authzbridge/internal/lab/rig/idp"
)

const logoutConfig = `
publicScheme: http
providers: {idp: {issuer: "$ISSUER", clientId: app, clientSecret: "` + idp.ClientSecret + `"}}
routes: [{name: wiki, hosts: [wiki.example.com], login: {}}]
`

// logout times a back-channel logout, from when it is sent to the last request that any replica lets through.
func (b *bench) logout(context.Context) error {
	r, err := b.rig(rig.Options{Config: logoutConfig, Replicas: 3, Redis: true})
	if err != nil {
		return err
	}
	defer r.Close()
	var times samples
	for range b.count(21) {
		took, err := timeLogout(r)
		if err != nil {
			return err
		}
		times = append(times, took.Seconds()*1000)
	}
	b.judge(slices.Max(times) <= 2000, "at most 2,000 ms", "from a logout to the last allowed request, on three replicas: %s", times.spread(0, " ms"))
	return nil
}

func timeLogout(r *rig.Rig) (last time.Duration, err error) {
	cookie, err := logIn(r, "wiki.example.com", "/")
	if err != nil {
		return 0, err
	}
	page := rig.Call{Host: "wiki.example.com", Header: cookie}
	for range 9 { // so that each replica has a copy of the session
		if result := r.Do(page); result.Echo == nil {
			return 0, fmt.Errorf("before the logout: %s", result)
		}
	}
	token := r.Provider.LogoutToken(nil)
	time.Sleep(rand.N(250 * time.Millisecond)) // to fall anywhere between two of a replica's looks at Redis

	sent := time.Now()
	if result := r.Do(rig.Call{
		Method: http.MethodPost, Target: "/_bridge/backchannel-logout", Body: []byte("logout_token=" + token),
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}); result.Status != http.StatusOK {
		return 0, fmt.Errorf("the logout: %s", result)
	}
	for refused := 0; refused < 30; refused++ {
		if r.Do(page).Echo != nil {
			refused, last = 0, time.Since(sent)
		}
		if last > 10*time.Second {
			return 0, errors.New("the session outlives its logout")
		}
	}
	return last, nil
}
