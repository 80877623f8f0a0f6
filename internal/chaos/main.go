// Command chaos drives three Sluice nodes on a three-broker Apache Kafka through faults, and then checks
// what was recorded against what callers were told. docs/faults.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"example.com/sluice/internal/embedded"
)

// patience bounds every wait. It is long, so that only a hang reaches it.
const patience = 3 * time.Minute

// A plan says what one run does. The seed fixes the faults, their order and their victims, but not the machine's timing.
type plan struct {
	seed           uint64
	faults, events int
	// unchained runs nodes that lack the hash chain's rule.
	unchained bool
	// binary is built if it is not given.
	binary, dir string
	out         io.Writer
}

func main() {
	embedded.RunEngineIfChild()
	log.SetFlags(0)
	p := plan{out: os.Stdout}
	flag.Uint64Var(&p.seed, "seed", 1, "chooses the faults and the events")
	flag.IntVar(&p.faults, "faults", 200, "least faults to cause")
	flag.IntVar(&p.events, "events", 1_000_000, "least events to send")
	flag.BoolVar(&p.unchained, "unchained", false, "build the nodes without the hash chain's rule, and succeed only if the checker objects")
	flag.StringVar(&p.binary, "binary", "", "run this sluice, instead of building one")
	flag.Parse()
	if err := p.runInFolder(); err != nil {
		log.Fatal(err)
	}
}

func (p plan) runInFolder() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if p.dir, err = os.MkdirTemp("", "sluice-chaos"); err != nil {
		return err
	}
	if err := p.run(ctx); err != nil {
		return fmt.Errorf("%w\nthe data and the logs are in %s", err, p.dir)
	}
	return os.RemoveAll(p.dir)
}

func (p plan) run(ctx context.Context) error {
	if p.binary == "" {
		p.binary = filepath.Join(p.dir, "sluice")
		if err := build(ctx, p.binary, p.unchained); err != nil {
			return err
		}
	}
	c := &cluster{dir: p.dir, binary: p.binary, log: log.New(p.out, "", log.Ltime)}
	defer c.stop()
	if err := c.start(ctx); err != nil {
		return err
	}
	l, err := newLoad(ctx, c, p.seed)
	if err != nil {
		return err
	}
	defer l.close()
	s := &storm{cluster: c, load: l, caused: map[string]int{}}
	began := time.Now()
	stormErr := s.run(ctx, p)
	c.log.Printf("seed %d: %d faults in %v: %v", p.seed, s.total(), time.Since(began).Round(time.Second), s.caused)

	found, err := settle(ctx, c, l)
	if err != nil {
		return errors.Join(stormErr, err)
	}
	found.print(c.log)
	switch {
	case p.unchained && !found.wrong():
		return errors.Join(stormErr, errors.New("without the hash chain's rule, the checker still found nothing wrong"))
	case p.unchained:
		c.log.Print("as it should, the checker fails without the hash chain's rule")
		return nil
	case len(found.breaches) > 0:
		return errors.Join(stormErr, errors.New("the checker failed"))
	case stormErr != nil:
		return stormErr
	}
	if err := errors.Join(c.verify(ctx), c.crashes()); err != nil {
		return err
	}
	c.log.Print("passed")
	return nil
}

// until polls. A condition says why it does not hold yet.
func until(ctx context.Context, what string, condition func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, 15*time.Second)
		err := condition(try)
		if cancel(); err == nil {
			return nil
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		}
	}
}

// sleep reports whether ctx has not ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
