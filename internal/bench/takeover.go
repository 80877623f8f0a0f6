package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
)

const (
	takeoverTarget = 2.0 // seconds
	// Each way of stopping is tried so often, with more events in between, so that some tries are far from a snapshot.
	takeoverTries      = 3
	takeoverPartitions = 4
)

// A succession is a log that one node after another takes over.
type succession struct {
	*bench
	data string
	sent int
}

// A successor is a node, and when it last got partitions of the actions stream.
type successor struct {
	*launch.Server
	mu  sync.Mutex
	got time.Time
}

// Write takes the node's log.
func (n *successor) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		var entry struct {
			Time            time.Time
			Level, Msg, Job string
		}
		if err := json.Unmarshal(line, &entry); err != nil || entry.Level == "ERROR" {
			fmt.Fprintf(os.Stderr, "%s", line)
		} else if entry.Msg == "got partitions" && entry.Job == stream.DecideJob(events.Actions.Name) {
			n.mu.Lock()
			n.got = entry.Time
			n.mu.Unlock()
		}
	}
	return len(lines), nil
}

// takeover times from when a node gets its partitions until each has given a caller a verdict.
func (b *bench) takeover(ctx context.Context) (err error) {
	s := &succession{bench: b}
	if s.data, err = os.MkdirTemp("", "sluice-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.data)
	if err := s.restarts(ctx); err != nil {
		return err
	}
	return s.takeovers(ctx)
}

func (s *succession) start(ctx context.Context, data string, flags ...string) (n *successor, err error) {
	n = &successor{}
	n.Server, err = launch.Serve(ctx, s.binary, data, n, append(flags, "--log-level", "debug", "--embed-cpu", "0", "--partitions", fmt.Sprint(takeoverPartitions))...)
	return n, err
}

// restarts are of a server with its own broker. It has no sinks, which start only once it is deciding, and would double the time to fill the log.
func (s *succession) restarts(ctx context.Context) error {
	flags := []string{"--roles", "gateway,processors"}
	node, err := s.start(ctx, s.data, flags...)
	if err != nil {
		return err
	}
	defer func() {
		if node.Server != nil {
			node.Kill()
		}
	}()
	if err := s.send(ctx, node.Connection, 20*s.events, true); err != nil {
		return err
	}
	for _, way := range []string{"SIGTERM", "kill -9"} {
		var slowest, whole float64
		for range takeoverTries {
			if err := s.load(ctx, node.Connection); err != nil {
				return err
			}
			if way == "kill -9" {
				node.Kill()
			} else if err := node.Stop(); err != nil {
				return err
			}
			began := time.Now()
			if node, err = s.start(ctx, s.data, flags...); err != nil {
				return err
			}
			took, err := node.deciding(ctx, began)
			if err != nil {
				return err
			}
			slowest, whole = max(slowest, took), max(whole, time.Since(began).Seconds())
		}
		s.atMost(fmt.Sprintf("deciding again after %s, %d events", way, s.sent), "%.2f s", slowest, takeoverTarget)
		report("  from the start of the process, whose broker reads the whole log", "%.2f s", whole)
	}
	return node.Stop()
}

// takeovers serves the same log from this process, so that it outlives its nodes.
func (s *succession) takeovers(ctx context.Context) error {
	login := embedded.Login{Username: "sluice", Password: "for the length of the bench"}
	broker, err := embedded.StartBroker(embedded.BrokerConfig{Dir: filepath.Join(s.data, "log"), Listen: "127.0.0.1:0", Admin: login})
	if err != nil {
		return err
	}
	defer broker.Close()
	flags := []string{
		"--roles", "gateway,processors", "--master-key-file", filepath.Join(s.data, "master.key"), "--session-timeout", "3s",
		"--brokers", broker.Addr(), "--kafka-mechanism", embedded.Mechanism, "--kafka-username", login.Username, "--kafka-password", login.Password,
	}
	var slowest, whole float64
	var owner *successor
	for try := range takeoverTries + 1 {
		node, err := s.start(ctx, filepath.Join(s.data, fmt.Sprint("node-", try)), flags...)
		if err != nil {
			return err
		}
		defer node.Kill()
		node.Kafka = &client.Kafka{Brokers: []string{broker.Addr()}, Mechanism: embedded.Mechanism, Username: login.Username, Password: login.Password}
		if owner != nil {
			if err := s.load(ctx, node.Connection); err != nil {
				return err
			}
			owner.Kill()
			began := time.Now()
			took, err := node.deciding(ctx, began)
			if err != nil {
				return err
			}
			slowest, whole = max(slowest, took), max(whole, time.Since(began).Seconds())
		}
		owner = node
	}
	s.atMost(fmt.Sprintf("deciding again after a takeover, %d events", s.sent), "%.2f s", slowest, takeoverTarget)
	report("  from the kill, with a session of 3 s", "%.2f s", whole)
	return nil
}

// load moves the partitions on, and leaves them with work in hand.
func (s *succession) load(ctx context.Context, to *client.Connection) error {
	return errors.Join(s.send(ctx, to, s.events*3/5, true), s.send(ctx, to, s.events/25, false))
}

func (s *succession) send(ctx context.Context, to *client.Connection, count int, await bool) error {
	producer, err := client.NewProducer(to)
	if err != nil {
		return err
	}
	defer producer.Close()
	for end := s.sent + count; s.sent < end; {
		var actions []*events.Action
		for ; s.sent < end && len(actions) < 5000; s.sent++ {
			actions = append(actions, s.corpus.action(s.sent))
		}
		if _, err := producer.Produce(ctx, actions...); err != nil {
			return err
		}
	}
	for await {
		err := to.Client().Call(ctx, http.MethodPost, "/v1/sync", nil, nil)
		if err == nil || !timedOut(err) {
			return err
		}
	}
	return nil
}

// timedOut picks the answer of a server that waited in vain, and may be asked again.
func timedOut(err error) bool {
	refusal, ok := errors.AsType[*client.APIError](err)
	return ok && refusal.Status == http.StatusServiceUnavailable && strings.Contains(refusal.Reason, context.DeadlineExceeded.Error())
}

// deciding asks every partition, and returns the seconds from getting them to the last answer.
func (n *successor) deciding(ctx context.Context, since time.Time) (float64, error) {
	asking := pool.New().WithErrors()
	for partition := range int32(takeoverPartitions) {
		agent := "probe"
		for admit.Partition(events.DefaultTenant, agent, takeoverPartitions) != partition {
			agent += "-"
		}
		asking.Go(func() error {
			for {
				if _, err := n.Client().Evaluate(ctx, &events.Action{Agent: &agent, Command: "git status"}); !timedOut(err) {
					return err
				}
			}
		})
	}
	err := asking.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && n.got.Before(since) {
		err = errors.New("the node's log does not say when it got its partitions")
	}
	return time.Since(n.got).Seconds(), err
}
