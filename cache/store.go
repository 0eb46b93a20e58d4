package cache

import (
	"context"
	"time"
)

// slot is where a value is stored: its name, and a space for its kind. A purge leaves the space of records.
type slot struct {
	space string
	name  name
}

const tokenSpace, recordSpace = "token", "record"

func tokenSlot(k Key) slot  { return slot{tokenSpace, k.name} }
func recordSlot(k Key) slot { return slot{recordSpace, k.name} }

// store holds sealed values and a lease on each. Every operation is atomic, and safe to repeat when
// its outcome is unknown. A nil value is an absent one.
type store interface {
	// get returns the value. A positive touch restarts its time to live.
	get(ctx context.Context, s slot, touch time.Duration) ([]byte, error)
	// acquire returns the value. If there is none, or only the one that the caller has seen, it
	// also takes the lease unless another owner has it.
	acquire(ctx context.Context, s slot, owner string, seen []byte) (value []byte, leased bool, err error)
	// renew extends the lease if owner has it.
	renew(ctx context.Context, s slot, owner string) error
	// release ends owner's lease, and stores value if given. An owner that has lost the lease
	// replaces nothing.
	release(ctx context.Context, s slot, owner string, value []byte, ttl time.Duration) error
	// onRelease signals wake when the lease may have been released, until stop is called.
	onRelease(s slot) (wake <-chan struct{}, stop func())
	// signalsReleases reports whether onRelease can be relied on just now.
	signalsReleases() bool
	// swap replaces old with value, and reports whether value is now stored.
	swap(ctx context.Context, s slot, old, value []byte, ttl time.Duration) (bool, error)
	// take removes the value and returns it.
	take(ctx context.Context, s slot) ([]byte, error)
}
