package minilm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"example.com/sluice/internal/testenv"
)

const smallContent = "a very small model"

func smallFile() pinnedFile {
	return pinnedFile{"small.bin", int64(len(smallContent)), fmt.Sprintf("%x", sha256.Sum256([]byte(smallContent)))}
}

func newHub(t *testing.T, handler http.HandlerFunc) hub {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return hub{server.URL + "/", testenv.Patience, func(string) {}}
}

func TestRacingFetchesRepairTheCacheWithOneDownload(t *testing.T) {
	var requests atomic.Int32
	h := newHub(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/"+repository+"/resolve/main/small.bin" {
			_, _ = io.WriteString(w, smallContent)
		}
	})
	dir := t.TempDir()
	path := filepath.Join(dir, "small.bin")
	testenv.Must(t, os.WriteFile(path, []byte(strings.ToUpper(smallContent)), 0o600))
	testenv.Must(t, os.WriteFile(path+".partial", []byte("what a killed process left behind"), 0o600))

	fetch := func() {
		err := h.fetch(testenv.Context(t), dir, smallFile())
		if got, _ := os.ReadFile(path); err != nil || string(got) != smallContent {
			t.Errorf("got %q, error %v", got, err)
		}
	}
	var racers conc.WaitGroup
	for range 4 {
		racers.Go(fetch)
	}
	racers.Wait()
	fetch()
	if requests.Load() != 1 {
		t.Errorf("%d requests, want 1", requests.Load())
	}
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	for problem, body := range map[string]string{"SHA-256": strings.ToUpper(smallContent), "6 bytes": "a very", "more than": smallContent + "!"} {
		h := newHub(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		dir := t.TempDir()
		if err := h.fetch(testenv.Context(t), dir, smallFile()); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("want %q in the error, got %v", problem, err)
		}
		if left, _ := filepath.Glob(filepath.Join(dir, "small*")); left != nil {
			t.Errorf("%s: left %v", problem, left)
		}
	}
}

func TestASilentHubIsGivenUp(t *testing.T) {
	h := newHub(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := h.fetch(ctx, t.TempDir(), smallFile()); !errors.Is(err, context.Canceled) {
		t.Errorf("when canceled: %v", err)
	}
	h.patience = 10 * time.Millisecond
	if err := h.fetch(testenv.Context(t), t.TempDir(), smallFile()); err == nil || !strings.Contains(err.Error(), "nothing arrived") {
		t.Errorf("when out of patience: %v", err)
	}
}

func TestFetchNeedsTheHubOnlyUntilCached(t *testing.T) {
	cached := fetched(t)
	t.Setenv("HF_ENDPOINT", newHub(t, http.NotFound).endpoint)
	if dir, err := Fetch(testenv.Context(t), func(step string) { t.Errorf("with a full cache: %s", step) }); dir != cached {
		t.Errorf("got %q, error %v", dir, err)
	}
	t.Setenv("SLUICE_CACHE", t.TempDir())
	if _, err := Fetch(testenv.Context(t), nil); err == nil || !strings.Contains(err.Error(), "vocab.txt: 127.0.0.1") || !strings.Contains(err.Error(), "404") {
		t.Errorf("with an empty cache: %v", err)
	}
}
