package cache

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// memoryStore is the store of a replica that has no Redis.
type memoryStore struct {
	mu     sync.Mutex
	values *tier
	leases map[slot]memoryLease
}

type memoryLease struct {
	owner   string
	expires time.Time
}

func newMemoryStore(values *tier) *memoryStore {
	return &memoryStore{values: values, leases: map[slot]memoryLease{}}
}

func (m *memoryStore) get(_ context.Context, s slot, touch time.Duration) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := m.values.get(s.name)
	if touch > 0 {
		m.values.put(s.name, value, touch)
	}
	return value, nil
}

func (m *memoryStore) acquire(_ context.Context, s slot, owner string, seen []byte) ([]byte, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := m.values.get(s.name)
	if value != nil && !bytes.Equal(value, seen) {
		return value, false, nil
	}
	if holder := m.holder(s); holder != "" && holder != owner {
		return value, false, nil
	}
	m.leases[s] = memoryLease{owner, time.Now().Add(leaseTTL)}
	return value, true, nil
}

func (m *memoryStore) renew(_ context.Context, s slot, owner string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.holder(s) == owner {
		m.leases[s] = memoryLease{owner, time.Now().Add(leaseTTL)}
	}
	return nil
}

func (m *memoryStore) release(_ context.Context, s slot, owner string, value []byte, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	owned := m.holder(s) == owner
	if owned {
		delete(m.leases, s)
	}
	if value != nil && (owned || m.values.get(s.name) == nil) {
		m.values.put(s.name, value, ttl)
	}
	return nil
}

// Within one process a flight is the only one to want its lease, so nobody waits for a signal.
func (*memoryStore) onRelease(slot) (<-chan struct{}, func()) { return nil, func() {} }
func (*memoryStore) signalsReleases() bool                    { return false }

func (m *memoryStore) swap(_ context.Context, s slot, old, value []byte, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.values.get(s.name)
	if !bytes.Equal(current, old) {
		return bytes.Equal(current, value), nil
	}
	m.values.put(s.name, value, ttl)
	return true, nil
}

func (m *memoryStore) take(_ context.Context, s slot) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := m.values.get(s.name)
	m.values.remove(s.name)
	return value, nil
}

func (m *memoryStore) holder(s slot) string {
	lease := m.leases[s]
	if !time.Now().Before(lease.expires) {
		delete(m.leases, s)
		return ""
	}
	return lease.owner
}
