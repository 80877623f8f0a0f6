package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sourcegraph/conc/pool"
)

// A fault returns once it is over, and what it broke is running again. It takes its choices from a source of its own.
type fault struct {
	name  string
	cause func(s *storm, ctx context.Context, victim int, random *rand.Rand) error
}

// A lane has faults that follow each other, each after a pause of up to so long.
type lane struct {
	pause  time.Duration
	faults []fault
}

// In a round, the lanes run at the same time, and each has its faults in a new order.
var lanes = []lane{
	{time.Second, []fault{{"kill node", (*storm).killNode}, {"freeze owner", (*storm).freezeOwner}, {"isolate owner", (*storm).isolateOwner}, {"restart node", (*storm).restartNode}}},
	{16 * time.Second, []fault{{"kill broker", (*storm).killBroker}}},
	{16 * time.Second, slices.Repeat([]fault{{"kill ClickHouse", (*storm).killClickHouse}}, 2)},
	{7 * time.Second, slices.Repeat([]fault{{"cut node", (*storm).cutNode}, {"cut node", (*storm).cutNode}, {"cut receivers", (*storm).cutReceivers}}, 3)},
}

// A storm causes faults while the load runs.
type storm struct {
	*cluster
	load *load

	mu     sync.Mutex
	caused map[string]int
}

func (s *storm) total() (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, count := range s.caused {
		total += count
	}
	return total
}

func (s *storm) run(ctx context.Context, p plan) error {
	perRound := 0
	for _, lane := range lanes {
		perRound += len(lane.faults)
	}
	rounds := (p.faults + perRound - 1) / perRound
	stop := s.load.run(ctx, (p.events+rounds-1)/rounds)
	defer stop()
	random := rand.New(rand.NewPCG(p.seed, 0))
	for round := 0; ; round++ {
		if err := errors.Join(s.load.awaitAnswers(ctx), s.crashes()); err != nil || round >= rounds && s.load.book.count() >= p.events {
			return err
		}
		s.log.Printf("round %d of %d, after %d events", round+1, rounds, s.load.book.count())
		s.load.allowMore()
		running := pool.New().WithErrors()
		for _, lane := range lanes {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			running.Go(func() error { return s.runLane(ctx, lane, own) })
		}
		if err := running.Wait(); err != nil {
			return err
		}
	}
}

func (s *storm) runLane(ctx context.Context, lane lane, random *rand.Rand) error {
	for _, i := range random.Perm(len(lane.faults)) {
		if !sleep(ctx, upTo(random, lane.pause)) {
			return ctx.Err()
		}
		f, victim, began := lane.faults[i], random.IntN(size), time.Now()
		if err := f.cause(s, ctx, victim, random); err != nil {
			return fmt.Errorf("%s %d, from %s: %w", f.name, victim, began.Format(time.TimeOnly), err)
		}
		s.mu.Lock()
		s.caused[f.name]++
		s.mu.Unlock()
		s.log.Printf("  %s %d, for %v", f.name, victim, time.Since(began).Round(100*time.Millisecond))
	}
	return nil
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

// takeOver begins a Gate 3 pattern in each of a node's partitions, puts the node out of action, and ends the patterns
// once others have its partitions.
func (s *storm) takeOver(ctx context.Context, n *node, disable func() error) error {
	owners, err := s.awaitOwners(ctx, n.name+" to own a partition", func(owners map[string][]int32) bool { return len(owners[n.name]) > 0 })
	if err != nil {
		return err
	}
	patterns, err := s.load.beginPatterns(ctx, owners[n.name])
	if err != nil {
		return err
	}
	if err := disable(); err != nil {
		return err
	}
	if _, err := s.awaitOwners(ctx, "a takeover", func(owners map[string][]int32) bool { return len(owners[n.name]) == 0 }); err != nil {
		return err
	}
	return s.load.endPatterns(ctx, patterns)
}

// out keeps the patterns' callers away from a node, while the rest of the load goes on calling it.
func (s *storm) out(n *node) (back func()) {
	s.load.avoid.Store(n)
	return func() { s.load.avoid.Store(nil) }
}

func (s *storm) killNode(ctx context.Context, victim int, _ *rand.Rand) error {
	n := &s.nodes[victim]
	defer s.out(n)()
	if err := s.takeOver(ctx, n, func() error { n.server.Load().Kill(); return nil }); err != nil {
		return err
	}
	return s.startNode(ctx, n)
}

// restartNode is over within a session, after SIGTERM or kill -9.
func (s *storm) restartNode(ctx context.Context, victim int, random *rand.Rand) error {
	n := &s.nodes[victim]
	if random.IntN(2) == 0 {
		n.server.Load().Kill()
	} else if err := n.server.Load().Stop(); err != nil {
		return err
	}
	return s.startNode(ctx, n)
}

func (s *storm) freezeOwner(ctx context.Context, victim int, _ *rand.Rand) error {
	n := &s.nodes[victim]
	defer s.out(n)()
	process := n.server.Load().Process
	err := s.takeOver(ctx, n, func() error { return process.Signal(syscall.SIGSTOP) })
	return errors.Join(err, process.Signal(syscall.SIGCONT))
}

// isolateOwner leaves the node running. What it wrote meanwhile reaches the brokers and ClickHouse after its successor's writes.
func (s *storm) isolateOwner(ctx context.Context, victim int, _ *rand.Rand) error {
	n := &s.nodes[victim]
	defer s.out(n)()
	release := func() {}
	err := s.takeOver(ctx, n, func() error {
		release = n.network.isolate(ctx)
		return nil
	})
	release()
	return err
}

func (s *storm) killBroker(ctx context.Context, victim int, random *rand.Rand) error {
	broker := s.kafka.Brokers[victim]
	broker.Kill()
	sleep(ctx, 3*time.Second+upTo(random, 3*time.Second)) // past its session, so that others lead its partitions
	if err := broker.Start(); err != nil {
		return err
	}
	return s.awaitBrokers(ctx)
}

func (s *storm) killClickHouse(ctx context.Context, _ int, random *rand.Rand) error {
	pid := s.engine.Load().PID()
	if pid == 0 {
		return errors.New("it has ended by itself")
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return err
	}
	s.stopEngine()
	sleep(ctx, upTo(random, 3*time.Second))
	return s.startClickHouse(ctx)
}

func (s *storm) cutNode(_ context.Context, victim int, _ *rand.Rand) error {
	s.nodes[victim].network.cut()
	return nil
}

func (s *storm) cutReceivers(context.Context, int, *rand.Rand) error {
	s.load.receiver.CloseClientConnections()
	s.load.agent.CloseClientConnections()
	return nil
}
