package limit

import "sync/atomic"

const (
	// requestCost is what a request takes besides its own bytes: a stack, contexts and a stream.
	requestCost = 16 << 10
	// copies is how many times a request's bytes may be in memory at once.
	copies = 2
	// smallCost is the most that a request may cost and still use a budget's last quarter.
	smallCost = 48 << 10
)

// Budget bounds the memory of the requests that are being served. Large ones are refused first.
// A nil Budget refuses nothing.
type Budget struct {
	size int64
	used atomic.Int64
}

// NewBudget returns a budget of size bytes.
func NewBudget(size int64) *Budget { return &Budget{size: size} }

// charge is what one request has taken from a budget.
type charge struct {
	budget *Budget
	taken  int64
}

// add takes n more bytes, and reports whether there was room.
func (c *charge) add(n int64) bool {
	if c.budget == nil {
		return true
	}
	room := c.budget.size
	if c.taken+n > smallCost {
		room -= room / 4
	}
	for {
		used := c.budget.used.Load()
		if used+n > room {
			return false
		}
		if c.budget.used.CompareAndSwap(used, used+n) {
			c.taken += n
			return true
		}
	}
}

func (c *charge) refund(n int64) {
	if c.budget != nil {
		c.budget.used.Add(-n)
		c.taken -= n
	}
}

func (c *charge) release() { c.refund(c.taken) }
