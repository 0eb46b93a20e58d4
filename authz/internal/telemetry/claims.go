package telemetry

// maxClaimNames and maxClaimName bound a line whose names come from a token.
const maxClaimNames, maxClaimName = 100, 100

// ClaimAbsent warns of a claim that a route names and none of a caller's tokens has. It logs the
// names of the claims that are there, and never their values.
func (r *Recorder) ClaimAbsent(route, claim string, present []string) {
	present = present[:min(len(present), maxClaimNames)]
	for i, name := range present {
		present[i] = name[:min(len(name), maxClaimName)]
	}
	r.log.Warn("a claim that the route names is in none of the caller's tokens", "route", route, "claim", claim, "present", present)
}
