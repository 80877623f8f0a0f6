package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
)

const (
	replayTarget = 100_000
	// Both archives have this long for each 2 * events, so that the smaller too has filled Gate 3's windows.
	archiveSpan       = 3 * time.Hour
	archivePartitions = 4
	// benchPack stops one command in six, so that a backtest has much to report.
	benchPack = "rules: [{id: no-grep, verdict: review, reason: Not here., safer: Ask., run: [grep], must: [grep a b], must_not: [ls]}]"
)

func (b *bench) replay(ctx context.Context) error {
	checked, err := b.checkRate(ctx)
	if err != nil {
		return err
	}
	report("sluice check --json", "%.0f lines/s", checked)
	return b.withServer(ctx, func(server *launch.Server) error {
		if err := b.fill(ctx, server); err != nil {
			return err
		}
		verified, _, err := timeRun(server.Command(ctx, "replay", "verify"), b.events)
		if err != nil {
			return err
		}
		b.atLeast(fmt.Sprintf("sluice replay verify, %d from the broker", b.events), "%.0f/s", verified, replayTarget)
		b.versus("sluice replay verify", "%.0f/s", verified, "sluice check", checked, least(0.5))
		backtest := server.Command(ctx, "replay", "diff", "--policy", "-", "--fail-on", "none")
		backtest.Stdin = bytes.NewReader([]byte(benchPack))
		tried, _, err := timeRun(backtest, b.events)
		if err != nil {
			return err
		}
		b.atLeast("sluice replay diff, with a rule pack", "%.0f/s", tried, replayTarget)
		rebuilt, _, err := timeRun(server.Command(ctx, "replay", "rebuild"), b.events)
		report("sluice replay rebuild", "%.0f/s", rebuilt)
		return err
	})
}

// replayArchives compares the memory of two sizes. It makes them itself, so as to set the events' times.
func (b *bench) replayArchives(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	var peaks []float64
	for _, count := range []int{2 * b.events, 20 * b.events} {
		path := filepath.Join(folder, "log.zip")
		if err := b.writeArchive(ctx, path, count); err != nil {
			return err
		}
		rate, peak, err := timeRun(exec.CommandContext(ctx, b.binary, "replay", "verify", "--file", path), count)
		if err != nil {
			return err
		}
		b.atLeast(fmt.Sprintf("sluice replay verify, %d from a file", count), "%.0f/s", rate, replayTarget)
		report("  its peak memory", "%d MB", peak)
		peaks = append(peaks, float64(peak))
	}
	b.versus("sluice replay verify, peak memory", "%.0f MB", peaks[1], "a tenth as many", peaks[0], sameMemory)
	return nil
}

// timeRun reads the peak while the command runs, since what the system reports afterwards includes this process's.
func timeRun(command *exec.Cmd, count int) (rate float64, megabytes int, err error) {
	command.Stderr = os.Stderr
	began, ended := time.Now(), make(chan error)
	if err := command.Start(); err != nil {
		return 0, 0, err
	}
	go func() { ended <- command.Wait() }()
	for ticks := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-ticks:
			megabytes = max(megabytes, int(process(command.Process.Pid).peak()))
		case err := <-ended:
			return perSecond(count, began), megabytes, err
		}
	}
}

// writeArchive admits and decides events as a server would.
func (b *bench) writeArchive(ctx context.Context, path string, count int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriter(file)
	archive := stream.NewArchiveWriter(buffered, "", map[string]int{events.CheckpointsTopic: 1, events.Control.VerdictTopic(): 1, events.Actions.VerdictTopic(): archivePartitions})
	policy, admitter, began := control.NewStore().Latest(), &admit.Admitter{Key: []byte("bench")}, stream.Now()
	gap := archiveSpan / time.Duration(2*b.events)
	var writing sync.Mutex
	workers := pool.New().WithContext(ctx).WithCancelOnError()
	for partition := range int32(archivePartitions) {
		workers.Go(func(ctx context.Context) error {
			machine := stream.NewMachine(stream.Actions, partition)
			for n := 0; n < count && ctx.Err() == nil; n++ {
				action := b.corpus.action(n)
				if admit.Partition(events.DefaultTenant, *action.Agent, archivePartitions) != partition {
					continue
				}
				action.EventID = new(fmt.Sprintf("event-%020d", n))
				in, err := admitter.Action(policy, events.Stamp{Tenant: events.DefaultTenant, Time: began.Add(time.Duration(n) * gap).Truncate(time.Millisecond)}, action)
				if err != nil {
					return err
				}
				// Reviews run out, as nobody approves them.
				overdue, _ := machine.State().(stream.Keeper[events.ActionInput, events.ActionVerdict]).Overdue(in.Stamp, count)
				for _, in := range append(overdue, in) {
					verdict, value, err := machine.Decide(policy, machine.Link(in, 1, int64(n)), in)
					if err != nil {
						return err
					}
					hash := stream.HashOf(value)
					machine.Evolve(verdict, hash)
					writing.Lock()
					err = archive.Add(stream.Message{Topic: events.Actions.VerdictTopic(), Partition: partition, Key: hash[:], Value: value})
					writing.Unlock()
					if err != nil {
						return err
					}
				}
			}
			return ctx.Err()
		})
	}
	return errors.Join(workers.Wait(), archive.Close(), buffered.Flush())
}

func (b *bench) checkRate(ctx context.Context) (float64, error) {
	var lines bytes.Buffer
	for n := range b.events {
		if err := json.MarshalWrite(&lines, b.corpus.action(n), json.OmitZeroStructFields(true)); err != nil {
			return 0, err
		}
		lines.WriteByte('\n')
	}
	command := exec.CommandContext(ctx, b.binary, "check", "--json")
	command.Stdin = &lines
	rate, _, err := timeRun(command, b.events)
	return rate, err
}
