package doctor

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/authzbridge/authzbridge/internal/base/seal"
)

const (
	// keyProbes is how many requests test each key. They reach that many replicas of a round-robin gateway.
	keyProbes     = 24
	ticketVersion = 1
)

// checkKeys asks the replicas which keys they hold. A sealed box starts with its key's id, and a
// replica says ticket_key_unknown for an id that it lacks before it looks at anything else.
func (d *doctor) checkKeys(ctx context.Context, ticket string) {
	if ticket != "" {
		d.probeKey(ctx, "the key of the ticket above", ticket, func(detail string, _ int) Finding { return keysDiffer(detail) })
	}
	if d.cfg == nil || d.cfg.GeneratedKey {
		if ticket == "" {
			d.note(ctx, "Keys", "replicas", skipped("there is no key or ticket to compare; without keys in the file, run only one replica"))
		}
		return
	}

	for i, key := range d.cfg.Authz.Keys {
		name := fmt.Sprintf("keys[%d]", i)
		// Sealed for another purpose, the probe carries the key's id but is never a valid ticket.
		ring, err := seal.NewRing("doctor", [][]byte{key})
		if err != nil {
			d.note(ctx, "Keys", name, configInvalid(err.Error()))
			continue
		}
		probe := base64.RawURLEncoding.EncodeToString(ring.Seal([]byte{ticketVersion}, nil, nil, nil))
		d.probeKey(ctx, name, probe, func(detail string, lacking int) Finding {
			switch {
			case i > 0:
				return rotationUnfinished(detail)
			case lacking == keyProbes:
				return keyNotDeployed(detail)
			}
			return keysDiffer(detail)
		})
	}
}

// probeKey sends ticket with no credential, so that no replica acts on it.
func (d *doctor) probeKey(ctx context.Context, name, ticket string, diagnose func(detail string, lacking int) Finding) {
	d.step(ctx, "Keys", name, func(ctx context.Context, wait waitFunc) Finding {
		lacking := 0
		for i := range keyProbes {
			wait(fmt.Sprintf("probe %d of %d", i+1, keyProbes))
			switch a, err := d.get(ctx, d.slowPathURL(ticket), nil); {
			case err != nil:
				return diagnoseConnection(err)
			case a.code == "":
				return judgeSlowPath(a)
			case a.code == "ticket_key_unknown":
				lacking++
			}
		}
		if lacking > 0 {
			return diagnose(fmt.Sprintf("%d of %d probes met a replica that lacks it", lacking, keyProbes), lacking)
		}
		return passed("all %d probes met a replica that holds it", keyProbes)
	})
}
