package main

import (
	"bytes"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testenv"
)

func TestAnArchiveUnpacksAndChecksWithStandardTools(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{"bin/sluice": "main.go", "lib/sluice/model/vocab.txt": "archive.go", "licenses/" + strings.Repeat("long/", 30) + "LICENSE": "../../LICENSE"}
	sum, err := writeArchive(filepath.Join(dir, "a.tar.gz"), "top", files, time.Unix(1e9, 0))
	testenv.Must(t, err)
	again, err := writeArchive(filepath.Join(dir, "b.tar.gz"), "top", files, time.Unix(1e9, 0))
	testenv.Must(t, err)
	written, err := os.ReadFile(filepath.Join(dir, "a.tar.gz"))
	testenv.Must(t, err)
	if want := sha256.Sum256(written); !bytes.Equal(sum, want[:]) || !bytes.Equal(sum, again) {
		t.Errorf("the file's hash is %x, but two runs reported %x and %x", want, sum, again)
	}
	check := exec.Command("sh", "-c", "tar xzf a.tar.gz && cd top && test -x bin/sluice && sha256sum -c SHA256SUMS")
	check.Dir = dir
	if output, err := check.CombinedOutput(); err != nil || bytes.Count(output, []byte(": OK")) != len(files) {
		t.Errorf("%v: %s", err, output)
	}
}

// Listing fails too if a package has no files for a platform. Compiling for each would take minutes.
func TestEveryPlatformHasItsPackagesAndTheirLicences(t *testing.T) {
	t.Chdir("../..")
	for _, platform := range []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"} {
		files, err := licences(t.Context(), platform)
		testenv.Must(t, err)
		if files["licenses/golang.org/x/sys/LICENSE"] == "" || files["licenses/github.com/twmb/franz-go/LICENSE"] == "" {
			t.Errorf("%s has only %v", platform, files)
		}
	}
}
