package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWhatCameWithTheBinaryIsUsedFirst(t *testing.T) {
	top, link := must(filepath.EvalSymlinks(t.TempDir())), filepath.Join(t.TempDir(), "sluice")
	binary, bundled := filepath.Join(top, "bin", "sluice"), filepath.Join(top, BundleDir, "engine-2")
	if err := errors.Join(os.MkdirAll(bundled, 0o700), os.Mkdir(filepath.Dir(binary), 0o700), os.WriteFile(binary, nil, 0o700), os.Symlink(binary, link)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLUICE_CACHE", "/cache")
	if got, other := must(locate(link, "engine-2")), must(locate(link, "engine-3")); got != bundled || other != "/cache/engine-3" {
		t.Errorf("found %s, and for another version %s", got, other)
	}
}
