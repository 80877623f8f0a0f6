package server

import (
	"context"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/ocsf"
	"example.com/sluice/sinks/clickhouse"
)

func (s *server) startDelegations(ctx context.Context) (err error) {
	s.gateway.Delegations, err = startStream(ctx, s, wiring[events.DelegationInput, events.DelegationVerdict]{
		processor: stream.Delegations, tables: clickhouse.DelegationTables(), ocsf: ocsf.OfDelegation,
		admit: s.gateway.Admitter.HopRecord, results: (*events.DelegationVerdict).Results,
	})
	return err
}
