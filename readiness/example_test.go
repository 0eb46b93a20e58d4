package readiness_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/authzbridge/authzbridge/readiness"
)

// A replica is ready once each resource has reported well. It stays ready through an outage, until it drains.
func Example() {
	provider := readiness.Resource{Gate: readiness.ProvidersWarmed, Name: "provider corp"}
	gates := readiness.New(readiness.Options{}, provider)

	admin := http.NewServeMux()
	admin.Handle("GET /readyz", gates)
	probe := func(when string) {
		response := httptest.NewRecorder()
		admin.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/readyz", nil))
		for _, gate := range gates.Status().Gates {
			if gate.Name == provider.Gate {
				fmt.Printf("%s: %d, gate %s\n", when, response.Code, gate.State)
			}
		}
	}

	probe("at the start")
	gates.Report(provider, nil)
	probe("once it answers")
	gates.Report(provider, errors.New("connection refused"))
	probe("in an outage")
	gates.Drain()
	probe("at shutdown")
	// Output:
	// at the start: 503, gate waiting
	// once it answers: 200, gate passed
	// in an outage: 200, gate degraded
	// at shutdown: 503, gate degraded
}
