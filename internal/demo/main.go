// Command demo tells one incident on a throwaway server, and then investigates it. The agents' commands are judged, never run.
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
	"syscall"

	"example.com/sluice/internal/demo/incident"
	"example.com/sluice/internal/launch"
)

func main() {
	log.SetFlags(0)
	stay := flag.Bool("stay", false, "open the console, and keep the server up until Ctrl-C")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: demo [--stay] PATH-TO-SLUICE")
	}
	if err := run(flag.Arg(0), *stay); err != nil {
		log.Fatal(err)
	}
}

func run(binary string, stay bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	data, err := os.MkdirTemp("", "sluice-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	server, err := launch.Serve(ctx, binary, data, os.Stderr, "--log-level", "error", "--log-format", "text", "--allow-network", "127.0.0.0/8")
	if err != nil {
		return err
	}
	defer func() {
		// Ctrl-C reaches the server too, and a second signal ends it at once.
		if stopped := server.Stop(); ctx.Err() == nil {
			err = errors.Join(err, stopped)
		}
	}()
	story, err := incident.New(ctx, server, "internal/demo", os.Stdout)
	if err != nil {
		return err
	}
	defer story.Close()
	if err := story.Happen(); err != nil {
		return err
	}
	if err := story.Investigate(); err != nil {
		return err
	}
	if !stay {
		fmt.Println("\n# All went as told. To explore the incident in the console: make demo-console")
		return nil
	}
	fmt.Printf("\n# All went as told. The server stays up until Ctrl-C. For a new link, or any other command:\n#   bin/sluice --data %s console\n", data)
	open := server.Command(ctx, "console")
	open.Stdout, open.Stderr = os.Stdout, os.Stderr
	if err := open.Run(); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}
