package server

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/sinks/clickhouse"
)

// RetentionConfig holds the flags that say how long history is kept.
type RetentionConfig struct {
	Retention    Period  `default:"forever" placeholder:"AGE" help:"Remove verdicts once they are this old, such as 90d. Policy changes never expire."`
	SQLRetention *Period `name:"sql-retention" placeholder:"AGE" help:"The same for ClickHouse's rows. The default is that of --retention."`
}

// A Period is how long something is kept. Zero is for ever.
type Period time.Duration

const day = 24 * time.Hour

// UnmarshalText has no unit m: whoever meant months by it would lose nearly everything.
func (p *Period) UnmarshalText(raw []byte) error {
	text := strings.ToLower(strings.TrimSpace(string(raw)))
	if text == "forever" {
		*p = 0
		return nil
	}
	const longest = 100 * 366 * day
	digits := strings.TrimRight(text, "shdwy")
	unit := map[string]time.Duration{"s": time.Second, "h": time.Hour, "d": day, "w": 7 * day, "y": 366 * day}[text[len(digits):]]
	count, err := strconv.ParseUint(digits, 10, 32)
	if err != nil || unit == 0 || count == 0 || time.Duration(count) > longest/unit {
		return errors.New("expected forever, or a whole number with s, h, d, w or y, such as 90d, up to 100y")
	}
	*p = Period(time.Duration(count) * unit)
	return nil
}

// interval is the time between two removals, and so how much longer than the period something may stay.
func (p Period) interval(longest time.Duration) time.Duration {
	return min(max(time.Duration(p)/10, time.Second), longest)
}

// cutoff moves in whole intervals, so that a node that restarts often does not do the work each time.
func (p Period) cutoff(interval time.Duration) time.Time {
	return time.Now().Add(-time.Duration(p)).Truncate(interval)
}

// retainer returns what removes a stream's old verdicts. Every job that follows them must be named here.
func retainer[I, V any](s *server, w wiring[I, V]) func(context.Context, time.Time) error {
	p := w.processor
	if p.Name == events.Control.Name {
		return func(context.Context, time.Time) error { return nil }
	}
	followers := []string{clickhouse.Job(p.Name)}
	if w.admit != nil {
		followers = append(followers, "results."+p.Name)
	}
	if w.ocsf != nil {
		followers = append(followers, "ocsf."+p.Name)
	}
	if p.Name != events.Deliveries.Name {
		followers = append(followers, "webhooks."+p.VerdictTopic())
	}
	return (&stream.Retainer[I, V]{Log: s.log, Processor: p, Followers: followers, Seal: s.trail.Seal}).Expire
}

func (s *server) retain(ctx context.Context) error {
	if s.config.Retention == 0 {
		<-ctx.Done()
		return nil
	}
	return s.log.Lead(ctx, "retention", s.expireLog)
}

// expireLog applies the log's retention until ctx ends.
func (s *server) expireLog(ctx context.Context) error {
	interval := s.config.Retention.interval(time.Hour)
	for ticks := time.Tick(interval); ; {
		for _, f := range s.flows {
			if err := f.expire(ctx, s.config.Retention.cutoff(interval)); err != nil && ctx.Err() == nil {
				s.config.Logger.Error("retention failed", "stream", f.name, "error", err)
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

// tendTables embeds texts and applies ClickHouse's retention. They take turns, since the indexer remembers what is embedded.
func (s *server) tendTables(ctx context.Context) error {
	period := s.config.Retention
	if s.config.SQLRetention != nil {
		period = *s.config.SQLRetention
	}
	if period == 0 {
		return s.gateway.Search.Index(ctx)
	}
	for interval := period.interval(day); ctx.Err() == nil; {
		wait := interval
		if err := s.writer.Expire(ctx, period.cutoff(interval), s.trail.Sign); err != nil && ctx.Err() == nil {
			s.config.Logger.Error("the tables' retention failed", "error", err)
			wait = min(interval, 5*time.Minute)
		}
		turn, cancel := context.WithTimeout(ctx, wait)
		if err := s.gateway.Search.Index(turn); err != nil && turn.Err() == nil {
			cancel()
			return err
		}
		<-turn.Done()
		cancel()
	}
	return nil
}
