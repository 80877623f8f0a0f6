package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// wantRejected is the want of an event that must get no verdict.
const wantRejected = "rejected"

// The kinds of breach. The first two may yet mend themselves, as followers catch up.
const (
	notYet     = "not there"
	undecided  = "undecided"
	lost       = "verdict lost"
	changed    = "verdict changed"
	doubled    = "verdict doubled"
	mistaken   = "wrong verdict"
	missed     = "Gate 3 pattern missed"
	surplus    = "not in the log"
	damaged    = "log damaged"
	discordant = "contradiction"
)

// findings are the checker's.
type findings struct {
	breaches map[string][]string // by kind
	summary  []string
}

func (f *findings) breach(kind, format string, args ...any) {
	f.breaches[kind] = append(f.breaches[kind], fmt.Sprintf(format, args...))
}

// wrong reports whether waiting would not help.
func (f *findings) wrong() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(f.breaches)), func(kind string) bool { return kind != notYet && kind != undecided })
}

func (f *findings) count() (n int) {
	for _, all := range f.breaches {
		n += len(all)
	}
	return n
}

func (f *findings) print(log *log.Logger) {
	for _, line := range f.summary {
		log.Print(line)
	}
	for _, kind := range slices.Sorted(maps.Keys(f.breaches)) {
		all := f.breaches[kind]
		log.Printf("BREACH %s, %d times:\n  %s", kind, len(all), strings.Join(all[:min(len(all), 5)], "\n  "))
	}
}

// seen is a copy of what has left the log. It is taken before the log is read, so all of it must be there.
type seen struct {
	events         []*event
	results        map[place]answer
	notices        map[notice]string
	reached        map[string]bool
	contradictions []string
	rows           map[string]map[string]int
}

// settle checks until nothing is missing, something is wrong, or nothing more has come for a long time.
func settle(ctx context.Context, c *cluster, l *load) (*findings, error) {
	r, topics := newReading(), slices.Collect(maps.Keys(readers))
	consumer, err := c.client(kgo.ConsumeTopics(topics...))
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for fewest, moved := -1, time.Now(); ; {
		s := &seen{}
		if err := until(ctx, "the tables", func(context.Context) (err error) { s.rows, err = readTables(ctx, c); return err }); err != nil {
			return nil, err
		}
		b := l.book
		b.locked(func() {
			s.events, s.contradictions = slices.Clone(b.events), slices.Clone(b.contradictions)
			s.results, s.notices, s.reached = maps.Clone(b.results), maps.Clone(b.notices), maps.Clone(b.reached)
		})
		if err := until(ctx, "the log", func(ctx context.Context) error { return r.catchUp(ctx, c, consumer, topics) }); err != nil {
			return nil, err
		}
		found := check(s, r)
		if fewest < 0 || found.count() < fewest {
			fewest, moved = found.count(), time.Now()
		}
		if found.count() == 0 || found.wrong() || time.Since(moved) > patience || !sleep(ctx, time.Second) {
			return found, nil
		}
	}
}

// readTables asks ClickHouse itself, with no FINAL.
func readTables(ctx context.Context, c *cluster) (map[string]map[string]int, error) {
	tables := map[string]map[string]int{}
	for table, query := range rowKeys {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://reader:r@"+c.engine.Load().HTTPAddr(), strings.NewReader("SELECT "+query))
		if err != nil {
			return nil, err
		}
		if tables[table], err = countLines(request); err != nil {
			return nil, fmt.Errorf("read %s: %w", table, err)
		}
	}
	return tables, nil
}

func countLines(request *http.Request) (map[string]int, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, why)
	}
	counts, lines := map[string]int{}, bufio.NewScanner(response.Body)
	for lines.Scan() {
		counts[lines.Text()]++
	}
	return counts, lines.Err()
}

func check(s *seen, r *reading) *findings {
	f := &findings{breaches: map[string][]string{}}
	for _, text := range s.contradictions {
		f.breach(discordant, "%s", text)
	}
	for _, text := range r.damage {
		f.breach(damaged, "%s", text)
	}
	f.checkEvents(s, r)
	f.checkCalls(s, r)
	f.checkRows(s, r)
	f.checkNotices(s, r)
	return f
}

// An index finds an event's records: by its place if it came through Kafka, and otherwise by its label.
type index struct {
	placed   map[place][]*record
	labelled map[string][]*record
}

func (x index) of(e *event) []*record {
	if e.produced {
		return x.placed[place{e.stream, e.offset}]
	}
	return x.labelled[e.label]
}

func (f *findings) checkEvents(s *seen, r *reading) {
	x, records := index{map[place][]*record{}, map[string][]*record{}}, 0
	for stream, all := range r.records {
		records += len(all)
		for i := range all {
			if kept := &all[i]; kept.offset >= 0 {
				x.placed[place{stream, kept.offset}] = append(x.placed[place{stream, kept.offset}], kept)
			} else if kept.label != "" {
				x.labelled[kept.label] = append(x.labelled[kept.label], kept)
			}
		}
	}
	byStream := map[string]int{}
	var retried, patterns, straddles int
	for _, e := range s.events {
		byStream[e.stream]++
		told := e.told
		if result, ok := s.results[place{e.stream, e.offset}]; ok && e.produced {
			told = &result
		} else if e.produced {
			f.breach(notYet, "the result of %s %s", e.stream, e.label)
		}
		first := f.checkEvent(e, told, x.of(e))
		if first == nil {
			continue
		}
		if retried += len(x.of(e)) - 1; e.task && r.expiries[first.auditID] == 0 {
			f.breach(notYet, "the end of task %s", first.auditID)
		} else if r.expiries[first.auditID] > 1 {
			f.breach(doubled, "task %s ran out %d times", first.auditID, r.expiries[first.auditID])
		}
		if e.earlier != nil {
			if patterns++; e.straddle {
				straddles++
			}
			f.checkPattern(e, first, x)
		}
	}
	f.summary = append(f.summary,
		fmt.Sprintf("%d events: %v", len(s.events), byStream),
		fmt.Sprintf("%d records, of which %d answer a retry; %d more that the chains did not accept", records, retried, r.leftovers),
		fmt.Sprintf("%d Gate 3 patterns, of which %d were begun before a takeover of their partition and ended after it", patterns, straddles),
	)
}

// checkEvent returns the record that decided an event, if there is one.
func (f *findings) checkEvent(e *event, told *answer, records []*record) *record {
	if len(records) == 0 {
		if told != nil {
			f.breach(lost, "%s %s was answered %v, and has no record", e.stream, e.label, *told)
		} else if e.produced {
			f.breach(undecided, "%s %s at offset %d", e.stream, e.label, e.offset)
		}
		return nil
	}
	first := records[0]
	if len(records) > max(e.attempts, 1) {
		f.breach(doubled, "%s %s was sent %d times, and has %d records", e.stream, e.label, max(e.attempts, 1), len(records))
	}
	for _, later := range records[1:] {
		if !later.retry {
			f.breach(doubled, "%s %s was decided as %v and as %v", e.stream, e.label, first.answer, later.answer)
		} else if later.answer != first.answer {
			f.breach(changed, "%s %s was decided as %v, and its retry as %v", e.stream, e.label, first.answer, later.answer)
		}
	}
	if told != nil && *told != first.answer || !first.rejected && first.label != e.label {
		f.breach(changed, "%s %s was answered %v, and its record is %v for %s", e.stream, e.label, told, first.answer, first.label)
	}
	if right := first.verdict == e.want || first.rejected && e.want == wantRejected; !right && e.want != "" && e.earlier == nil {
		f.breach(mistaken, "%s %s is %v, not %s", e.stream, e.label, first.answer, e.want)
	}
	return first
}

func (f *findings) checkPattern(e *event, last *record, x index) {
	if last.ruling == nil || last.ruling.Rule != patternRule {
		f.breach(missed, "%s is %v", e.label, last.answer)
		return
	}
	for _, step := range e.earlier {
		if records := x.of(step); len(records) == 0 || !slices.Contains(last.ruling.Earlier, records[0].auditID) {
			f.breach(missed, "%s names %v, and not its step %s", last.auditID, last.ruling.Earlier, step.label)
		}
	}
}

func (f *findings) checkCalls(s *seen, r *reading) {
	recorded := map[string]bool{}
	for _, kept := range r.records["calls"] {
		recorded[kept.auditID] = true
	}
	for id := range s.reached {
		if !recorded[id] {
			f.breach(lost, "call %q reached its agent, and has no record", id)
		}
	}
}

func (f *findings) checkRows(s *seen, r *reading) {
	counts := map[string]int{}
	for table, want := range r.rows {
		for row, n := range s.rows[table] {
			if counts[table] += n; n > want[row] {
				f.breach(surplus, "table %s has %q %d times, and the log %d", table, row, n, want[row])
			}
		}
		for row, n := range want {
			if s.rows[table][row] < n {
				f.breach(notYet, "row %q of table %s", row, table)
			}
		}
	}
	f.summary = append(f.summary, fmt.Sprintf("rows: %v", counts))
}

func (f *findings) checkNotices(s *seen, r *reading) {
	for n := range s.notices {
		if !r.notices[n] {
			f.breach(surplus, "the webhook %v", n)
		}
	}
	for n := range r.notices {
		if _, ok := s.notices[n]; !ok {
			f.breach(notYet, "the webhook %v", n)
		}
	}
	f.summary = append(f.summary, fmt.Sprintf("%d of %d webhooks delivered", len(s.notices), len(r.notices)))
}
