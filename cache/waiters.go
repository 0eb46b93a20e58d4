package cache

import (
	"slices"
	"sync"
)

// waiters are those in this process who wait for the release of a lease. The zero value is ready.
type waiters struct {
	mu     sync.Mutex
	byName map[name][]waiter
}

type waiter struct {
	wake       chan struct{}
	storedOnly bool
}

// add returns a channel that keeps one signal, so none is lost while its reader is busy.
func (ws *waiters) add(n name, storedOnly bool) (wake <-chan struct{}, stop func()) {
	w := waiter{make(chan struct{}, 1), storedOnly}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byName == nil {
		ws.byName = map[name][]waiter{}
	}
	ws.byName[n] = append(ws.byName[n], w)
	return w.wake, func() { ws.remove(n, w) }
}

func (ws *waiters) remove(n name, w waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byName[n] = slices.DeleteFunc(ws.byName[n], func(other waiter) bool { return other == w })
	if len(ws.byName[n]) == 0 {
		delete(ws.byName, n)
	}
}

func (ws *waiters) wake(n name, stored bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byName[n] {
		if stored || !w.storedOnly {
			w.signal()
		}
	}
}

func (ws *waiters) wakeAll() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, list := range ws.byName {
		for _, w := range list {
			w.signal()
		}
	}
}

func (w waiter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
