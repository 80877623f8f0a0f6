package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/server"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/terminal"
)

type logCommand struct {
	Export logExportCommand `cmd:"" help:"Write the whole log and its checkpoints to one file, while the server runs. The master key is not in it."`
	Import logImportCommand `cmd:"" help:"Fill a new data folder, or new brokers, from such a file. Then start the server."`
}

type outFlags struct {
	Out string `short:"o" placeholder:"FILE" aliases:"output" help:"Where to write it. The default is standard output."`
}

// write makes a file that is either whole or not there, and that only its owner can read.
func (f *outFlags) write(ctx context.Context, fill func(context.Context, io.Writer, *stream.Progress) error) (err error) {
	file, toFile := os.Stdout, f.Out != "" && f.Out != "-"
	if toFile {
		if info, err := os.Stat(f.Out); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file; to write to a device or a pipe, redirect standard output", f.Out)
		}
		if file, err = os.CreateTemp(filepath.Dir(f.Out), filepath.Base(f.Out)+".*.part"); err != nil {
			return err
		}
		defer os.Remove(file.Name())
		defer file.Close()
	} else if terminal.Is(file) {
		return errors.New("name the file to write with --out")
	}
	buffered := bufio.NewWriterSize(file, 256<<10)
	if err = withProgress(ctx, func(ctx context.Context, progress *stream.Progress) error { return fill(ctx, buffered, progress) }); err != nil {
		return err
	}
	if err = buffered.Flush(); err != nil || !toFile {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.Out)
}

type logExportCommand struct {
	File string `arg:"" optional:"" help:"The same as --out."`
	outFlags
}

func (c *logExportCommand) Run(ctx context.Context, g *globals) error {
	api, err := g.client()
	if err != nil {
		return err
	}
	c.Out = cmp.Or(c.Out, c.File)
	var records int64
	err = c.write(ctx, func(ctx context.Context, out io.Writer, progress *stream.Progress) error {
		log, err := openLog(ctx, api)
		if err != nil {
			return err
		}
		defer log.Close()
		var signed client.Checkpoints
		if err := api.Call(ctx, http.MethodPost, "/v1/checkpoints", nil, &signed); err != nil {
			return fmt.Errorf("sign the newest records: %w", err)
		}
		defer func() { records, _ = progress.Read() }()
		return log.Export(ctx, out, signed.PublicKey, progress)
	})
	if err == nil {
		fmt.Fprintf(os.Stderr, "exported %d records; to import them, keep the master key too\n", records)
	}
	return err
}

type logImportCommand struct {
	Brokers       []string `placeholder:"ADDR" env:"SLUICE_BROKERS" help:"Import into these Kafka brokers instead of the data folder."`
	MasterKeyFile string   `placeholder:"PATH" env:"SLUICE_MASTER_KEY_FILE" help:"The exported server's master key. The default is master.key in the data folder."`
	File          string   `arg:"" help:"What sluice log export wrote."`

	Kafka server.Kafka `embed:"" group:"With --brokers"`
}

func (c *logImportCommand) Run(ctx context.Context, g *globals) (err error) {
	config := server.Config{Brokers: c.Brokers, MasterKeyFile: c.MasterKeyFile, Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	config.Kafka = c.Kafka
	if config.Data, err = client.DataDir(g.Data); err != nil {
		return err
	}
	archive, err := openArchive(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	var records int64
	err = withProgress(ctx, func(ctx context.Context, progress *stream.Progress) error {
		defer func() { records, _ = progress.Read() }()
		return server.Import(ctx, config, archive.log, archive.manifest.PublicKey, progress)
	})
	if err == nil {
		fmt.Printf("imported %d records; start sluice serve with the same flags\n", records)
	}
	return err
}
