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
	"regexp"
	"runtime"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/minilm"
)

// A bench is one run's settings and inputs.
type bench struct {
	binary   string
	events   int
	duration time.Duration
	corpus   *corpus
	calls    atomic.Int64 // numbers them, so that none is made twice
	missed   int
}

var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"pipeline", (*bench).pipeline},
	{"busy", (*bench).busyPipeline},
	{"http", (*bench).http},
	{"policy", (*bench).largePolicy},
	{"judge", (*bench).hangingJudge},
	{"webhooks", (*bench).webhooks},
	{"queries", (*bench).queries},
	{"firewall", (*bench).firewall},
	{"a2a", (*bench).a2a},
	{"scan", (*bench).scan},
	{"delegations", (*bench).delegations},
	{"blocks", (*bench).blocks},
	{"replay", (*bench).replay},
	{"hook", (*bench).hook},
}

func main() {
	embedded.RunEngineIfChild()
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.events, "events", 500_000, "events to send through Kafka")
	flag.DurationVar(&b.duration, "duration", 3*time.Second, "length of each timed round")
	only := flag.String("only", "", "run the parts whose names match this pattern")
	flag.Parse()
	if b.binary = flag.Arg(0); b.binary == "" {
		log.Fatal("usage: bench [flags] PATH-TO-SLUICE")
	}
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	wanted, err := regexp.Compile(only)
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
	for _, part := range parts {
		if wanted.MatchString(part.name) {
			fmt.Println()
			if err := part.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	fmt.Printf("\n%d targets missed\n", b.missed)
	return nil
}

func report(what, format string, figures ...any) {
	fmt.Printf("%-58s %s\n", what, fmt.Sprintf(format, figures...))
}

// atLeast reports a figure that has a target.
func (b *bench) atLeast(what, format string, figure, target float64) {
	b.target(what, format, figure, target, figure >= target)
}

func (b *bench) target(what, format string, figure, target float64, met bool) {
	outcome := "met"
	if !met {
		outcome = "MISSED"
		b.missed++
	}
	report(what, format+"   (target "+format+": %s)", figure, target, outcome)
}

// withServer runs measure against a new embedded server with its default settings, once its ClickHouse is up.
func (b *bench) withServer(ctx context.Context, measure func(*launch.Server) error, flags ...string) error {
	data, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	server, err := launch.Serve(ctx, b.binary, data, os.Stderr, append(flags, "--log-level", "error")...)
	if err != nil {
		return err
	}
	if err = server.Command(ctx, "sql", "SELECT 1").Run(); err == nil {
		err = measure(server)
	}
	return errors.Join(err, server.Stop())
}
