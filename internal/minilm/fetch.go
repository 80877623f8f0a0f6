package minilm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/sluice/internal/embedded"
)

// Fetch returns the model's folder, from embedded.Locate. It downloads any
// file that is missing or damaged from Hugging Face, or from $HF_ENDPOINT, and
// reports on progress, which may be nil. Processes may call it at the same time.
func Fetch(ctx context.Context, progress func(string)) (dir string, err error) {
	if dir, err = embedded.Locate("all-MiniLM-L6-v2"); err != nil {
		return "", err
	}
	if progress == nil {
		progress = func(string) {}
	}
	from := hub{cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), 5 * time.Minute, progress}
	if err := from.fetch(ctx, dir, vocabularyFile, weightsFile); err != nil {
		return "", fmt.Errorf("fetch %s (set HF_ENDPOINT to use a mirror, or copy its files into %s): %w", repository, dir, err)
	}
	return dir, nil
}

// A hub serves model repositories.
type hub struct {
	endpoint string
	patience time.Duration // with silence; a mirror may fetch a whole file before it answers
	progress func(string)
}

func (h hub) fetch(ctx context.Context, dir string, files ...pinnedFile) error {
	// This comes before the lock, so that a full cache may be read-only.
	if !slices.ContainsFunc(files, func(p pinnedFile) bool { return !p.intact(dir) }) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	defer lock.Close()
	if held, _ := lock.TryLock(); !held {
		h.progress("waiting for another process to fetch the embedding model")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	for _, file := range files {
		if file.intact(dir) {
			continue
		}
		if err := h.install(ctx, dir, file); err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
	}
	return nil
}

// install makes a file appear whole or not at all. The caller holds the lock,
// so a partial file can only be a killed process's.
func (h hub) install(ctx context.Context, dir string, file pinnedFile) error {
	path := filepath.Join(dir, file.name)
	partial, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := errors.Join(h.download(ctx, partial, file), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

func (h hub) download(ctx context.Context, to io.Writer, file pinnedFile) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(h.patience, func() { cancel(fmt.Errorf("nothing arrived for %s", h.patience)) })
	defer silence.Stop()

	// Not every mirror serves a commit by its name; the checksum is the pin.
	url := strings.TrimRight(h.endpoint, "/") + "/" + repository + "/resolve/main/" + file.name
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	step := fmt.Sprintf("fetching the embedding model's %s (%.1f MB, only once)", file.name, float64(file.size)/1e6)
	h.progress(step)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	received, reported := int64(0), time.Now()
	err = file.copy(io.MultiWriter(to, counter(func(bytes int) {
		silence.Reset(h.patience)
		if received += int64(bytes); time.Since(reported) > 5*time.Second {
			reported = time.Now()
			h.progress(fmt.Sprintf("%s: %d%%", step, 100*received/file.size))
		}
	})), response.Body)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// A counter is told the size of each write.
type counter func(bytes int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}
