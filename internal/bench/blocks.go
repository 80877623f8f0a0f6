package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/conc/iter"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
)

const laceAuthors = 10

// A weaver makes the lace that the reference was timed on: one chain, whose authors take turns. Each block
// names only the one before it, so every check for a fork has to search.
type weaver struct {
	key     ed25519.PrivateKey
	count   int
	parents []string
}

func (w *weaver) next(count int, signed bool) []*blocklace.Envelope {
	blocks := make([]*blocklace.Envelope, count)
	for i := range blocks {
		content := fmt.Appendf(nil, `{"data":"%s","n":%d,"task":"process"}`, strings.Repeat("lace ", 12), w.count)
		e := &blocklace.Envelope{Author: authorName(w.count % laceAuthors), Content: content, Parents: w.parents}
		e.BlockHash = e.Sum().String()
		blocks[i], w.parents, w.count = e, []string{e.BlockHash}, w.count+1
	}
	if signed {
		iter.ForEach(blocks, func(e **blocklace.Envelope) { (*e).Signature = blocklace.Signature(w.key, (*e).BlockHash) })
	}
	return blocks
}

func authorName(i int) string { return "org-" + strconv.Itoa(i) }

func (w *weaver) author(i int) *events.Author {
	return &events.Author{Name: authorName(i), PublicKey: fmt.Sprintf("%x", w.key.Public())}
}

// A loom is one partition of the blocks stream, without its log.
type loom struct {
	weaver
	state    *blocklace.State
	policy   control.Policy
	admitter admit.Admitter
}

func newLoom(key ed25519.PrivateKey) (*loom, error) {
	l, store := &loom{weaver: weaver{key: key}, state: blocklace.NewState()}, control.NewStore()
	stamp := events.Stamp{Tenant: events.DefaultTenant}
	changes := []*events.PolicyChange{{Stamp: stamp, Operation: control.Create, Kind: control.Tenants.Name, ID: stamp.Tenant}}
	for i := range laceAuthors {
		changes = append(changes, &events.PolicyChange{
			Stamp: stamp, Operation: control.Create, Kind: control.Authors.Name, ID: control.Authors.Prefix + authorName(i), Resource: events.Resource{Author: l.author(i)},
		})
	}
	for _, change := range changes {
		if rejection := store.Apply(change).Rejection; rejection != nil {
			return nil, rejection
		}
	}
	l.policy = store.Latest()
	return l, nil
}

func (l *loom) fold(in *events.BlockInput, seq int) error {
	v := l.state.Decide(l.policy, events.Link{Seq: int64(seq)}, in)
	if l.state.Evolve(v); v.Status != events.BlockAdded || v.Equivocator {
		return fmt.Errorf("block %d of an honest chain: %+v", seq, v)
	}
	return nil
}

// fill skips admission, which does not look at the lace.
func (l *loom) fill(size int) error {
	for key := l.author(0).PublicKey; l.count < size; {
		e := l.next(1, false)[0]
		in := &events.BlockInput{
			Stamp: events.Stamp{Tenant: events.DefaultTenant, EventID: e.BlockHash}, Kind: events.BlockEnvelope, PublicKey: key,
			Author: e.Author, Content: string(e.Content), Parents: e.Parents, Hash: e.BlockHash,
		}
		if err := l.fold(in, l.count); err != nil {
			return err
		}
	}
	return nil
}

// rate times the next blocks on one core, from their JSON to the folded verdict.
func (l *loom) rate(count int) (float64, error) {
	var lines [][]byte
	for _, e := range l.next(count, true) {
		lines = append(lines, e.JSON())
	}
	began := time.Now()
	for i, line := range lines {
		if err := l.fold(l.admitter.EnvelopeRecord(l.policy, events.Stamp{Tenant: events.DefaultTenant}, line), l.count-count+i+1); err != nil {
			return 0, err
		}
	}
	return perSecond(count, began), nil
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func (b *bench) blocks(ctx context.Context) error {
	const small, large, rounds, round = 1000, 1_000_000, 31, 500
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	empty := liveBytes()
	big, err := newLoom(key)
	if err == nil {
		err = big.fill(large)
	}
	if err != nil {
		return err
	}
	perBlock := (liveBytes() - empty) / large
	var smallRates, largeRates, ratios []float64
	for range rounds { // in turn, so that both meet the same noise
		little, err := newLoom(key)
		if err != nil {
			return err
		}
		filled := little.fill(small)
		atSmall, smallErr := little.rate(round)
		atLarge, largeErr := big.rate(round)
		if err := errors.Join(filled, smallErr, largeErr); err != nil {
			return err
		}
		smallRates, largeRates, ratios = append(smallRates, atSmall), append(largeRates, atLarge), append(ratios, atLarge/atSmall)
	}
	median := func(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[rounds/2] }
	b.atLeast("blocks decided on one core, in a lace of 1,000", "%.0f/s", median(smallRates), 10_000)
	b.atLeast("blocks decided on one core, in a lace of 1,000,000", "%.0f/s", median(largeRates), 10_000)
	b.atLeast("blocks, the larger lace's rate over the smaller's (5% is noise)", "%.2f", median(ratios), 0.95)
	b.atMost("blocks, memory for each, with event ids", "%.0f bytes", perBlock, 300)
	return b.withServer(ctx, func(server *launch.Server) error { return b.blocksThroughKafka(ctx, server, &weaver{key: key}) })
}

// blocksThroughKafka times blocks that were signed beforehand, from the first produce until SQL counts every row.
func (b *bench) blocksThroughKafka(ctx context.Context, server *launch.Server, w *weaver) error {
	for i := range laceAuthors {
		if err := server.Client().Call(ctx, http.MethodPost, "/v1/authors", w.author(i), nil); err != nil {
			return err
		}
	}
	var all []*events.Envelope
	for _, e := range w.next(b.events/2, true) {
		all = append(all, e.Event())
	}
	producer, err := client.NewProducer(server.Connection)
	if err != nil {
		return err
	}
	defer producer.Close()
	began := time.Now()
	for batch := range slices.Chunk(all, 5000) {
		if _, err := producer.SendEnvelopes(ctx, batch...); err != nil {
			return err
		}
	}
	for rows, added := 0, 0; added != len(all); {
		counts, err := server.Command(ctx, "sql", "SELECT count(), countIf(status = 'added' AND NOT equivocator) FROM blocks").Output()
		if _, _ = fmt.Sscan(string(counts), &rows, &added); err != nil || rows != added || rows > len(all) {
			return errors.Join(fmt.Errorf("%d rows and %d added, of %d blocks", rows, added, len(all)), err)
		}
	}
	b.atLeast(fmt.Sprintf("Kafka to ClickHouse, %d blocks", len(all)), "%.0f/s", perSecond(len(all), began), 10_000)
	return nil
}
