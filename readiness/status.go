package readiness

import (
	"encoding/json"
	"net/http"
	"time"
)

// Status is the body of /readyz.
type Status struct {
	Ready bool `json:"ready"`
	// Draining says that the replica is unready because it is shutting down.
	Draining bool         `json:"draining,omitempty"`
	Gates    []GateStatus `json:"gates"`
}

// GateStatus describes one gate.
type GateStatus struct {
	Name  Gate  `json:"name"`
	State State `json:"state"`
	// Message names what the gate lacks, with the last error.
	Message string `json:"message"`
	// Fault is a stable code for the cause, such as "issuer_wrong", if one is known. It comes from an
	// error with a FaultCode method, as those of packages exchange and cache have.
	Fault string `json:"fault,omitempty"`
	// Since is when the gate entered its state.
	Since time.Time `json:"since"`
}

// Status returns the gates as they stand.
func (t *Tracker) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := Status{Ready: t.ready, Draining: t.draining}
	for _, g := range t.gates {
		status.Gates = append(status.Gates, GateStatus{g.name, g.state, g.message(), g.fault(), g.since.UTC()})
	}
	return status
}

// ServeHTTP answers a readiness probe: 200 or 503, with the Status as JSON.
func (t *Tracker) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	status := t.Status()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if !status.Ready {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(status) // the prober has gone
}
