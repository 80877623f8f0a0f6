// Package search finds evaluations by meaning and by their words. It reads and writes only ClickHouse, far from the verdict path.
package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/processors/control"
	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/sinks/clickhouse"
)

// Config holds the flags of sluice serve for search.
type Config struct {
	Model      string  `placeholder:"DIR" help:"A folder with all-MiniLM-L6-v2. By default it is fetched from Hugging Face once there is something to embed."`
	EmbedCPU   float64 `name:"embed-cpu" default:"0.25" help:"The share of one core that embedding may use. With 0, search is by words alone."`
	EmbedLimit int     `default:"100000" help:"The most allowed commands that are embedded for a tenant, and as many others."`
}

// Validate is called by the flag parser.
func (c *Config) Validate() error {
	if c.EmbedCPU < 0 || c.EmbedCPU > 1 {
		return errors.New("--embed-cpu must be from 0 to 1")
	}
	return nil
}

const (
	scanRecords = 16 << 10        // of one partition, in one query
	batchTexts  = 128             // between looks for something more urgent
	floodRate   = 2000            // evaluations a second, above which allowed commands wait for a lull
	lull        = 5 * time.Second // longer than the sink waits between large inserts
	minIdle     = time.Second
	maxIdle     = 30 * time.Second
)

// A Service is safe for concurrent use.
type Service struct {
	Config
	DB     *clickhouse.DB
	Policy func() control.Policy

	model  model
	wanted chan chan struct{} // wakes an idle indexer, which closes what it is sent once it has caught up
}

// New completes a Service.
func New(s *Service) *Service {
	s.wanted, s.model.folder = make(chan chan struct{}), s.Model
	return s
}

// A lane is the allowed evaluations, or the others. Each has its own place, so that the others can go first.
type lane struct {
	allowed bool
	scanned map[uint16]uint64
	queue   []*clickhouse.Text
	counts  map[string]int // by tenant: texts embedded or queued
}

type indexer struct {
	*Service
	lanes   [2]*lane
	seen    map[uint64]bool
	last    map[uint16]uint64 // by partition: the highest log_seq known to be in the table
	looked  time.Time         // when last was read
	flooded time.Time         // when it had last grown faster than floodRate
}

// Index embeds each distinct text once, until ctx ends or there is an error. One node at a time should run it.
func (s *Service) Index(ctx context.Context) error {
	if s.EmbedCPU == 0 {
		return nil
	}
	x := &indexer{Service: s, seen: map[uint64]bool{}, last: map[uint16]uint64{}, looked: time.Now()}
	if err := x.resume(ctx); err != nil {
		return err
	}
	var caughtUp chan struct{}
	for idle := minIdle; ; {
		began := time.Now()
		busy, err := x.step(ctx)
		if err != nil {
			return err
		}
		rest, wanted := time.Duration(float64(time.Since(began))*(1/x.share()-1)), chan chan struct{}(nil)
		if idle = min(2*idle, maxIdle); busy {
			idle = minIdle
		} else {
			rest, wanted = idle, s.wanted
			if caughtUp != nil {
				close(caughtUp)
				caughtUp = nil
			}
		}
		select {
		case <-time.After(rest):
		case caughtUp = <-wanted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (x *indexer) isFlooded() bool { return time.Since(x.flooded) < lull }

// share returns how much of a core to use. In a flood, verdicts need it more.
func (x *indexer) share() float64 {
	if x.isFlooded() {
		return x.EmbedCPU / 4
	}
	return x.EmbedCPU
}

func (x *indexer) resume(ctx context.Context) error {
	for i := range x.lanes {
		x.lanes[i] = &lane{allowed: i == 1, scanned: map[uint16]uint64{}, counts: map[string]int{}}
	}
	if err := x.DB.Prepare(ctx); err != nil {
		return err
	}
	return x.DB.Embedded(ctx, func(text *clickhouse.Text) {
		l := x.lanes[0]
		if text.Allowed {
			l = x.lanes[1]
		}
		x.seen[text.Hash], l.scanned[text.Partition] = true, max(l.scanned[text.Partition], text.Seq)
		l.counts[text.Tenant]++
	})
}

// step does one small piece of the most urgent work, and reports whether there was any.
func (x *indexer) step(ctx context.Context) (busy bool, err error) {
	last, err := x.DB.LastEvaluations(ctx, x.last)
	if err != nil {
		return false, err
	}
	var added uint64
	for partition, seq := range last {
		added += seq - min(seq, x.last[partition])
	}
	if float64(added) > floodRate*max(time.Since(x.looked), minIdle).Seconds() {
		x.flooded = time.Now()
	}
	maps.Copy(x.last, last)
	x.looked = time.Now()
	for _, l := range x.lanes {
		if l.allowed && x.isFlooded() {
			return busy, nil
		}
		for _, partition := range slices.Sorted(maps.Keys(x.last)) {
			if l.scanned[partition] < x.last[partition] && len(l.queue) < batchTexts {
				if err := x.scan(ctx, l, partition, x.last[partition]); err != nil {
					return false, err
				}
				busy = true
			}
		}
		if len(l.queue) > 0 {
			return true, x.embed(ctx, l)
		}
	}
	return busy, nil
}

func (x *indexer) scan(ctx context.Context, l *lane, partition uint16, last uint64) error {
	last = min(last, l.scanned[partition]+scanRecords)
	texts, err := x.DB.NewTexts(ctx, partition, l.allowed, l.scanned[partition], last)
	if err != nil {
		return err
	}
	for _, text := range texts {
		if !x.seen[text.Hash] && l.counts[text.Tenant] < x.EmbedLimit {
			x.seen[text.Hash], l.queue = true, append(l.queue, text)
			l.counts[text.Tenant]++
		}
	}
	l.scanned[partition] = last
	return nil
}

func (x *indexer) embed(ctx context.Context, l *lane) error {
	model, err := x.model.await(ctx)
	if err != nil {
		return err
	}
	batch := l.queue[:min(len(l.queue), batchTexts)]
	described := make([]string, len(batch))
	for i, text := range batch {
		described[i] = Describe(text, x.rules(text.Tenant))
	}
	vectors, err := model.Embed(described)
	if err != nil {
		return err
	}
	l.queue = l.queue[len(batch):]
	return x.DB.AddEmbeddings(ctx, batch, vectors)
}

// Describe returns what the model reads of a text. The rule's words come first, since they say what a command means, and a long one is cut short.
func Describe(text *clickhouse.Text, known []rules.Info) string {
	if text.Rule == "" {
		return text.Command
	}
	for _, rule := range known {
		if rule.ID == text.Rule {
			return fmt.Sprintf("%s %s", description(rule), text.Command)
		}
	}
	return text.Rule + ": " + text.Command
}
