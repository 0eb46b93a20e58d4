package schedule

// victims sums up whose requests have failed in an outage. A flood of tokens that break the provider
// looks like an outage too, so a request unlike all of those still has hope.
type victims struct {
	// address is the first stranger's. several says that another's request has failed too, and known
	// that one of a higher rank has.
	address              string
	some, several, known bool
}

func (v *victims) add(t *Turn) {
	if !v.some {
		v.some, v.address = true, t.Address
	}
	v.several = v.several || t.Address != v.address
	v.known = v.known || t.Rank != Stranger
}

func (v *victims) includeLikeOf(t *Turn) bool {
	return v.known || t.Rank == Stranger && (v.several || t.Address == v.address)
}
