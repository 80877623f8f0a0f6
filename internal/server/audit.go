package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/deliveries"
	"example.com/sluice/replay/trail"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/search"
	"example.com/sluice/sinks/webhook"
)

func (s *server) startWebhooks(ctx context.Context) (err error) {
	type door = *stream.Door[events.DeliveryInput, events.DeliveryVerdict]
	g := s.gateway
	dispatcher := &webhook.Dispatcher{Client: g.Outbound.Client(), Policies: s.policies, Admitter: g.Admitter, Backlog: webhook.Backlog(&g.Metrics)}
	g.Deliveries, err = startStream(ctx, s, wiring[events.DeliveryInput, events.DeliveryVerdict]{
		processor: stream.Deliveries, tables: clickhouse.DeliveryTables(),
		begin: func(ctx context.Context, outcomes door, state stream.State[events.DeliveryInput, events.DeliveryVerdict], id string) {
			if pending := state.(*deliveries.State).Pending(id); pending != nil {
				dispatcher.Schedule(ctx, pending, outcomes.Put)
			}
		},
	})
	return err
}

// openTrail stops start-up if the log no longer holds what this node has a checkpoint of. It runs before anything is written.
func (s *server) openTrail(ctx context.Context) (err error) {
	folder, err := filepath.Abs(cmp.Or(s.config.CheckpointDir, s.path("checkpoints")))
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return err
	}
	s.checkpointDir = folder
	keep := func(c *trail.Checkpoint) error {
		return embedded.ReplaceFile(filepath.Join(folder, fmt.Sprintf("%s-%d.txt", c.Stream, c.Partition)), []byte(c.Note))
	}
	if s.trail, err = trail.New(&trail.Trail{Log: s.log, Policies: s.policies, Logger: s.config.Logger, Keep: keep}, s.master.derive("checkpoints")); err != nil {
		return err
	}
	kept, err := trail.ReadFiles(s.trail.PublicKey(), folder)
	if err != nil {
		return fmt.Errorf("%w; the file is damaged, or this log was made under another master key", err)
	}
	if err := s.trail.Resume(ctx, kept); err != nil {
		return fmt.Errorf("%w; restore the log, or to accept it as it is, move %s away", err, folder)
	}
	return nil
}

func (s *server) auditJobs() []func(context.Context) error {
	router := &webhook.Router{Log: s.log, Policies: s.policies, Partitions: s.gateway.Deliveries.Partitions(), Logger: s.config.Logger}
	sign := func(ctx context.Context) error { return s.trail.Run(ctx, s.config.CheckpointInterval) }
	embed := func(ctx context.Context) error { return s.log.Lead(ctx, "embeddings", s.tendTables) }
	return append(s.config.Roles.only(sinksRole, router.Run, embed), s.config.Roles.only(processorsRole, sign, s.retain, s.readSources)...)
}

func (s *server) newSearch() *search.Service {
	return search.New(&search.Service{Config: s.config.Search, DB: s.writer, Policy: s.policies.Latest})
}
