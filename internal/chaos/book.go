package main

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// An answer is what a caller was told, or what a record says that it would be.
type answer struct {
	auditID, verdict string
	rejected         bool
}

// A place is a record's on a stream's in topic.
type place struct {
	stream string
	offset int64
}

// An event is one thing that a caller asked. Its label is unique, and is in its record.
type event struct {
	stream, label string
	// want is the verdict that it must get, if only one is right.
	want string
	// earlier has the steps of the Gate 3 pattern that it completes.
	earlier  []*event
	straddle bool // a takeover of its partition lay between those steps and it
	task     bool

	// Through Kafka, an event has an offset once it is acknowledged. Over HTTP, it has attempts, and perhaps an answer.
	produced bool
	offset   int64
	attempts int
	told     *answer
}

// A notice is what a webhook's receiver was told.
type notice struct{ event, auditID string }

// The book holds all that the outside world has seen. The checker takes nothing else on trust.
type book struct {
	sent atomic.Int64

	mu      sync.Mutex
	events  []*event
	results map[place]answer
	// contradictions are what needs no look at the log: two results for one event, or a forged webhook.
	contradictions []string
	notices        map[notice]string // the delivery's id
	// reached has the audit ids of the A2A calls that the agent got.
	reached map[string]bool
	// answered counts by stream and door.
	answered map[string]int
}

func newBook() *book {
	return &book{results: map[place]answer{}, notices: map[notice]string{}, reached: map[string]bool{}, answered: map[string]int{}}
}

func (b *book) count() int { return int(b.sent.Load()) }

func (b *book) locked(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// add takes an event that its caller has done with.
func (b *book) add(e *event) {
	b.sent.Add(1)
	b.locked(func() {
		if b.events = append(b.events, e); e.told != nil {
			b.answered[e.stream+" over HTTP"]++
		}
	})
}

func (b *book) contradict(format string, args ...any) {
	b.locked(func() { b.contradictions = append(b.contradictions, fmt.Sprintf(format, args...)) })
}

func (b *book) addResult(at place, told answer) {
	b.locked(func() {
		first, again := b.results[at]
		if !again {
			b.results[at] = told
			b.answered[at.stream+" through Kafka"]++
		} else if first != told {
			b.contradictions = append(b.contradictions, fmt.Sprintf("%v had the result %v, and then %v", at, first, told))
		}
	})
}

func (b *book) addNotice(n notice, delivery string) {
	b.locked(func() {
		if first, again := b.notices[n]; again && first != delivery {
			b.contradictions = append(b.contradictions, fmt.Sprintf("%v came as delivery %s and as %s", n, first, delivery))
		}
		b.notices[n] = delivery
	})
}
