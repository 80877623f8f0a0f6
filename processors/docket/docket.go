// Package docket holds a partition's pending work: what is open, by its deadline, and for a while what has closed.
package docket

import (
	"container/heap"
	"slices"
	"time"

	"example.com/sluice/processors/snapshot"
)

// A closed entry is kept for callers that come back for it, unless newer ones need the room.
const (
	keepClosed     = time.Hour
	maxClosedBytes = 16 << 20
)

// An Entry is one piece of work.
type Entry[T any] struct {
	ID string
	// Account names whose budget an open entry counts against.
	Account string
	Bytes   int
	// Time is the deadline of an open entry, and when a closed one closed.
	Time   time.Time
	Closed bool
	Value  T

	place int
}

// A Docket is deterministic: it depends only on the calls made to it.
type Docket[T any] struct {
	entries     map[string]*Entry[T]
	open        deadlines[T]
	closed      []*Entry[T] // oldest first
	closedBytes int
	used        map[string]int
}

// New returns an empty Docket.
func New[T any]() *Docket[T] {
	return &Docket[T]{entries: map[string]*Entry[T]{}, used: map[string]int{}}
}

// Save writes the closed entries in the order that they closed, and then the open ones, which may have replaced some.
func (d *Docket[T]) Save(w *snapshot.Writer) {
	snapshot.PutAll(w, slices.Values(slices.Concat(d.closed, d.open)))
}

// Load reads those into an empty Docket.
func (d *Docket[T]) Load(r *snapshot.Reader) { snapshot.GetAll(r, d.add) }

// Get returns an entry, or nil.
func (d *Docket[T]) Get(id string) *Entry[T] { return d.entries[id] }

// Used returns the bytes of an account's open entries.
func (d *Docket[T]) Used(account string) int { return d.used[account] }

// Put adds an entry, or replaces the one with its id.
func (d *Docket[T]) Put(entry Entry[T]) {
	if old := d.entries[entry.ID]; old != nil && !old.Closed {
		heap.Remove(&d.open, old.place)
		if d.used[old.Account] -= old.Bytes; d.used[old.Account] == 0 {
			delete(d.used, old.Account)
		}
	}
	d.add(&entry)
}

func (d *Docket[T]) add(entry *Entry[T]) {
	d.entries[entry.ID] = entry
	if entry.Closed {
		d.closed, d.closedBytes = append(d.closed, entry), d.closedBytes+entry.Bytes
		return
	}
	heap.Push(&d.open, entry)
	d.used[entry.Account] += entry.Bytes
}

// Forget drops the closed entries that are too old or too many.
func (d *Docket[T]) Forget(clock time.Time) {
	for len(d.closed) > 0 && (d.closedBytes > maxClosedBytes || clock.Sub(d.closed[0].Time) > keepClosed) {
		if oldest := d.closed[0]; d.entries[oldest.ID] == oldest {
			delete(d.entries, oldest.ID)
		}
		d.closedBytes -= d.closed[0].Bytes
		d.closed[0] = nil
		d.closed = d.closed[1:]
	}
}

// Open returns the ids of the open entries.
func (d *Docket[T]) Open() (ids []string) {
	for _, entry := range d.open {
		ids = append(ids, entry.ID)
	}
	return ids
}

// Next returns the earliest deadline, or the zero time if nothing is open.
func (d *Docket[T]) Next() time.Time {
	if len(d.open) == 0 {
		return time.Time{}
	}
	return d.open[0].Time
}

// Overdue returns up to limit open entries whose deadline has come.
func (d *Docket[T]) Overdue(now time.Time, limit int) (overdue []*Entry[T]) {
	var visit func(place int)
	visit = func(place int) {
		if place < len(d.open) && len(overdue) < limit && !d.open[place].Time.After(now) {
			overdue = append(overdue, d.open[place])
			visit(2*place + 1)
			visit(2*place + 2)
		}
	}
	visit(0)
	return overdue
}

type deadlines[T any] []*Entry[T]

func (h deadlines[T]) Len() int           { return len(h) }
func (h deadlines[T]) Less(i, j int) bool { return h[i].Time.Before(h[j].Time) }

func (h deadlines[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *deadlines[T]) Push(value any) {
	entry := value.(*Entry[T])
	entry.place = len(*h)
	*h = append(*h, entry)
}

func (h *deadlines[T]) Pop() any {
	last := len(*h) - 1
	entry := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return entry
}
