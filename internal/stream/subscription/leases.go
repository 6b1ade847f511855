package subscription

import (
	"sync"
	"time"
)

// Lease names the ack ids of one Pull. Zero names none.
type Lease int64

// leaseTable holds the ack ids of every pull that is not yet acked. Its zero value is empty.
type leaseTable struct {
	mu      sync.Mutex
	last    Lease
	entries map[Lease]*leaseEntry
}

type leaseEntry struct {
	ids     []string
	renewed time.Time
}

func (t *leaseTable) add(ids []string, now time.Time) Lease {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[Lease]*leaseEntry{}
	}
	t.last++
	t.entries[t.last] = &leaseEntry{ids: ids, renewed: now}
	return t.last
}

// ids returns the ack ids of each of leases that is still held.
func (t *leaseTable) ids(leases []Lease) (groups [][]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, lease := range leases {
		if entry := t.entries[lease]; entry != nil {
			groups = append(groups, entry.ids)
		}
	}
	return groups
}

func (t *leaseTable) remove(leases []Lease) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, lease := range leases {
		delete(t.entries, lease)
	}
}

// renew marks as renewed now each lease that has gone without for age, and returns the ack ids of each.
func (t *leaseTable) renew(now time.Time, age time.Duration) (groups [][]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, entry := range t.entries {
		if now.Sub(entry.renewed) >= age {
			entry.renewed = now
			groups = append(groups, entry.ids)
		}
	}
	return groups
}

// removeAll empties the table, and returns the ack ids of each lease.
func (t *leaseTable) removeAll() (groups [][]string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, entry := range t.entries {
		groups = append(groups, entry.ids)
	}
	clear(t.entries)
	return groups
}
