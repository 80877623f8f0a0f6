// Command bench measures Sluice through the interfaces that users call, beside what it is compared with.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/minilm"
)

// A bench is one run's settings, inputs and results.
type bench struct {
	binary             string
	events             int
	duration, soakTime time.Duration
	short              bool
	only, skip         string
	corpus             *corpus
	calls              atomic.Int64 // numbers them, so that none is made twice
	rows               []row
}

// Each part is in the runs of one length, and all longer ones.
const (
	everyday = iota
	whole
	byName
)

type part struct {
	name   string
	length int
	run    func(*bench, context.Context) error
}

var parts = []part{
	{"pipeline", everyday, (*bench).pipeline},
	{"busy", everyday, (*bench).busyPipeline},
	{"streams", everyday, (*bench).streams},
	{"http", everyday, (*bench).http},
	{"policy", whole, (*bench).largePolicy},
	{"judge", whole, (*bench).hangingJudge},
	{"webhooks", everyday, (*bench).webhooks},
	{"firewall", everyday, (*bench).firewall},
	{"a2a", whole, (*bench).a2a},
	{"scan", everyday, (*bench).scan},
	{"delegations", whole, (*bench).delegations},
	{"blocks", whole, (*bench).blocks},
	{"replay", everyday, (*bench).replay},
	{"hook", whole, (*bench).hook},
	{"wide-input", everyday, (*bench).wideInput},
	{"wide-history", whole, (*bench).wideHistory},
	{"wide-policy", whole, (*bench).widePolicy},
	{"steady-10m", whole, (*bench).steady},
	{"queries-10m", whole, (*bench).queries},
	{"archives-10m", whole, (*bench).replayArchives},
	{"takeover-10m", whole, (*bench).takeover},
	{"soak", byName, (*bench).soak},
}

func main() {
	embedded.RunEngineIfChild()
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.events, "events", 500_000, "events to send through Kafka; the parts named -10m take 20 times as many")
	flag.DurationVar(&b.duration, "duration", 2*time.Second, "length of each timed round")
	flag.DurationVar(&b.soakTime, "soak", 30*time.Minute, "length of the part soak, which runs only if -only names it")
	flag.BoolVar(&b.short, "short", false, "run the main parts only, and briefly")
	flag.StringVar(&b.only, "only", "", "run the parts whose names match this pattern")
	flag.StringVar(&b.skip, "skip", "^$", "leave out the parts whose names match this pattern")
	flag.Parse()
	if b.short {
		b.events, b.duration = 200_000, time.Second
		flag.Parse() // what was given still holds
	}
	var err error
	if flag.NArg() != 1 {
		log.Fatal("usage: bench [flags] PATH-TO-SLUICE")
	}
	if b.binary, err = filepath.Abs(flag.Arg(0)); err == nil {
		err = b.run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) chosen() (chosen []part, err error) {
	only, onlyErr := regexp.Compile(b.only)
	skip, skipErr := regexp.Compile(b.skip)
	if err := errors.Join(onlyErr, skipErr); err != nil {
		return nil, err
	}
	longest := whole
	if b.only != "" {
		longest = byName
	} else if b.short {
		longest = everyday
	}
	for _, p := range parts {
		if p.length <= longest && only.MatchString(p.name) && !skip.MatchString(p.name) {
			chosen = append(chosen, p)
		}
	}
	if chosen == nil {
		err = errors.New("-only and -skip leave no part to run")
	}
	return chosen, err
}

// run goes on after a part that fails, so that a long run still gives its table.
func (b *bench) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := b.chosen()
	if err != nil {
		return err
	}
	if b.corpus, err = readCorpus(); err != nil {
		return err
	}
	if _, err := embedded.FetchEngine(ctx, os.Stderr); err != nil {
		return err
	}
	if _, err := minilm.Fetch(ctx, nil); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s/%s, commands from %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.corpus.path)
	var failures []error
	for began := time.Now(); len(chosen) > 0 && ctx.Err() == nil; chosen = chosen[1:] {
		fmt.Printf("\n%s, at %v\n", chosen[0].name, time.Since(began).Round(time.Second))
		if err := chosen[0].run(b, ctx); err != nil {
			log.Print(err)
			failures = append(failures, fmt.Errorf("%s failed: %w", chosen[0].name, err))
		}
	}
	return errors.Join(append(failures, printTable(os.Stdout, b.rows))...)
}

func (b *bench) tries() int {
	if b.short {
		return 1
	}
	return rounds
}

// withNode runs measure against a new server, with its default settings but for the flags.
func (b *bench) withNode(ctx context.Context, measure func(*launch.Server) error, flags ...string) error {
	data, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	server, err := b.serve(ctx, data, flags...)
	if err != nil {
		return err
	}
	err = measure(server)
	return errors.Join(err, server.Stop())
}

func (b *bench) serve(ctx context.Context, data string, flags ...string) (*launch.Server, error) {
	return launch.Serve(ctx, b.binary, data, os.Stderr, append(flags, "--log-level", "error")...)
}

func awaitSQL(ctx context.Context, server *launch.Server) error {
	if output, err := server.Command(ctx, "sql", "SELECT 1").CombinedOutput(); err != nil {
		return fmt.Errorf("sluice sql: %w: %s", err, output)
	}
	return nil
}

// withServer is withNode, once the server's ClickHouse is up.
func (b *bench) withServer(ctx context.Context, measure func(*launch.Server) error, flags ...string) error {
	return b.withNode(ctx, func(server *launch.Server) error {
		if err := awaitSQL(ctx, server); err != nil {
			return err
		}
		return measure(server)
	}, flags...)
}
