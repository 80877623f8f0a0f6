package server

import (
	"context"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/ocsf"
	"example.com/sluice/sinks/clickhouse"
)

func (s *server) startBlocks(ctx context.Context) (err error) {
	s.gateway.Blocks, err = startStream(ctx, s, wiring[events.BlockInput, events.BlockVerdict]{
		processor: stream.Blocks, tables: clickhouse.BlockTables(), ocsf: ocsf.OfBlock,
		admit: s.gateway.Admitter.EnvelopeRecord, results: (*events.BlockVerdict).Results,
	})
	return err
}
