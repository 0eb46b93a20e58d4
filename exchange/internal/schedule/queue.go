package schedule

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// queue holds the turns that have not begun, in a lane for each rank and address.
//
// A turn is wanted if its deadline is after usefulAfter, which several methods take. One that is not
// stays, since its caller may come back, but it goes last and is the first to be dropped.
type queue struct {
	capacity         int
	urgent, ordinary int
	lanes            map[laneKey]*lane
	// clock numbers the events that send a lane to the back of its rank.
	clock uint64
}

type laneKey struct {
	rank    Rank
	address string
}

type lane struct {
	laneKey
	turns []*Turn // the oldest first
	// waitingSince is the clock when the lane was made or last served.
	waitingSince uint64
}

func (t *Turn) wanted(usefulAfter time.Time) bool { return t.Deadline().After(usefulAfter) }

func (q *queue) size() int { return q.urgent + q.ordinary }

func (q *queue) count(rank Rank) *int {
	if rank == Urgent {
		return &q.urgent
	}
	return &q.ordinary
}

func (q *queue) add(t *Turn) {
	key := laneKey{t.Rank, t.Address}
	if t.lane = q.lanes[key]; t.lane == nil {
		if q.lanes == nil {
			q.lanes = map[laneKey]*lane{}
		}
		q.clock++
		t.lane = &lane{laneKey: key, waitingSince: q.clock}
		q.lanes[key] = t.lane
	}
	// A request that comes back after a redirect or a failure gets its old place.
	at := len(t.lane.turns)
	for at > 0 && t.lane.turns[at-1].Since.After(t.Since) {
		at--
	}
	t.lane.turns = slices.Insert(t.lane.turns, at, t)
	*q.count(t.Rank)++
}

func (q *queue) remove(t *Turn) {
	at := slices.Index(t.lane.turns, t)
	if t.lane.turns = slices.Delete(t.lane.turns, at, at+1); len(t.lane.turns) == 0 {
		delete(q.lanes, t.lane.laneKey)
	}
	*q.count(t.Rank)--
}

// serve removes t, and sends its lane to the back.
func (q *queue) serve(t *Turn) {
	q.remove(t)
	q.clock++
	t.lane.waitingSince = q.clock
}

func (q *queue) all() iter.Seq[*Turn] {
	return func(yield func(*Turn) bool) {
		for _, l := range q.lanes {
			for _, t := range l.turns {
				if !yield(t) {
					return
				}
			}
		}
	}
}

func (l *lane) goesBefore(other *lane) bool {
	return cmp.Or(cmp.Compare(l.rank, other.rank), cmp.Compare(l.waitingSince, other.waitingSince)) < 0
}

// next returns the oldest turn whose deadline is after safeAfter, or else the wanted one with the most
// time left. In a lasting overload the oldest wanted turn is always at the edge of its deadline, so
// that every answer which is a little slower than the last would be wasted.
func (l *lane) next(usefulAfter, safeAfter time.Time) (next *Turn) {
	for _, t := range l.turns {
		switch {
		case t.wanted(safeAfter):
			return t
		case t.wanted(usefulAfter):
			next, usefulAfter = t, t.Deadline()
		}
	}
	return next
}

// next returns the turn to serve, in a queue that is not empty. If none is wanted, it is the one that
// comes closest to that.
func (q *queue) next(usefulAfter, safeAfter time.Time) (next *Turn) {
	for _, l := range q.lanes {
		if next != nil && !l.goesBefore(next.lane) {
			continue
		}
		next = cmp.Or(l.next(usefulAfter, safeAfter), next)
	}
	if next != nil {
		return next
	}
	for t := range q.all() {
		if next == nil || cmp.Or(t.Deadline().Compare(next.Deadline()), cmp.Compare(next.Rank, t.Rank)) > 0 {
			next = t
		}
	}
	return next
}

// ahead returns how many wanted turns will be served before t, if no more arrive.
func (q *queue) ahead(t *Turn, usefulAfter time.Time) int {
	countWanted := func(turns []*Turn) (n int) {
		for _, other := range turns {
			if other.wanted(usefulAfter) {
				n++
			}
		}
		return n
	}
	own := countWanted(t.lane.turns[:slices.Index(t.lane.turns, t)])
	total := own
	for _, l := range q.lanes {
		switch {
		case l.rank < t.Rank:
			total += countWanted(l.turns)
		case l.rank == t.Rank && l != t.lane:
			total += min(countWanted(l.turns), own+1)
		}
	}
	return total
}

// surplus returns the turn to drop now that newcomer has been added, or nil if there is room. That is
// one that is not wanted, or else the newest in the longest lane of the lowest rank.
func (q *queue) surplus(newcomer *Turn, usefulAfter time.Time) *Turn {
	if *q.count(newcomer.Rank) <= q.capacity {
		return nil
	}
	if newcomer.Rank == Urgent {
		return newcomer
	}
	for t := range q.all() {
		if t.Rank != Urgent && !t.wanted(usefulAfter) {
			return t
		}
	}
	worst := newcomer.lane
	for _, l := range q.lanes {
		if cmp.Or(cmp.Compare(l.rank, worst.rank), cmp.Compare(len(l.turns), len(worst.turns))) > 0 {
			worst = l
		}
	}
	return worst.turns[len(worst.turns)-1]
}
