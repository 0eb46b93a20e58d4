package exchange

import (
	"testing"
	"time"
)

func TestAConnectionIsReusedUntilItsMaximumAge(t *testing.T) {
	e := newEndpoint(t, nil)
	target := newTarget(t, Options{TokenEndpoint: e.URL}, Params{})
	connection := func() string {
		exchanges(t, target)
		return e.last().RemoteAddr
	}
	first := connection()
	if connection() != first {
		t.Error("a new connection was not reused")
	}
	pool := target.client.http.Transport.(*connections)
	pool.expires = pool.expires.Add(-maxConnectionAge - time.Second)
	if connection() == first {
		t.Error("an old connection was reused")
	}
}
