package apachekafka

import (
	"context"
	"crypto/sha256"
	_ "embed" // for pom.xml
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/sluice/internal/embedded"
)

// ErrUnavailable means that Java or Maven is missing. A test should skip.
var ErrUnavailable = errors.New("cannot run Apache Kafka")

//go:embed pom.xml
var pom []byte

// Fetch returns the class path of Kafka's jars in the cache folder, resolving
// them with Maven the first time. Processes may call it at the same time.
func Fetch(ctx context.Context) (classpath string, err error) {
	if err := need("java"); err != nil {
		return "", err
	}
	cache, err := embedded.CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("kafka-%.4x", sha256.Sum256(pom)))
	jars := filepath.Join(dir, "jars")
	if err := install(ctx, dir, jars); err != nil {
		return "", fmt.Errorf("fetch Apache Kafka: %w", err)
	}
	return filepath.Join(jars, "*"), nil
}

// install makes the folder jars appear whole or not at all.
func install(ctx context.Context, dir, jars string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(jars); err == nil {
		return nil
	}
	if err := need("mvn"); err != nil {
		return err
	}
	work, err := os.MkdirTemp(dir, "partial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o600); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet",
		"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars")
	mvn.Dir = work
	if output, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("mvn: %w: %s", err, output)
	}
	return os.Rename(filepath.Join(work, "jars"), jars)
}

func need(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%w: %s is not installed (it needs Java 17 or later, and Maven)", ErrUnavailable, program)
	}
	return nil
}
