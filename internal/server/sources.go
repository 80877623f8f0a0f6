package server

import (
	"context"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/control"
)

func (s *server) readSources(ctx context.Context) error {
	g := s.gateway
	return (&stream.Sources{
		Log: s.log, Partitions: g.Actions.Partitions(), Policies: s.policies, Wanted: g.Admitter.SourceWants, Admit: g.Admitter.SourceRecord,
	}).Run(ctx)
}

// awaitSources returns once a tenant's sources have been read as far as they now go. One whose topic is missing holds nobody up.
func (s *server) awaitSources(ctx context.Context, tenant, name string) error {
	policy := s.policies.Latest()
	for source := range policy.List(control.Sources, tenant) {
		if topic := source.Source.Topic; name == events.Actions.Name && policy.SourceOf(topic) == source {
			if err := s.log.Await(ctx, stream.SourceJob(topic), topic); ctx.Err() != nil {
				return err
			}
		}
	}
	return nil
}
