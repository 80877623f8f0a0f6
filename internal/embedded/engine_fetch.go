package embedded

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	engineVersion = "26.7.3-stable.1"
	libraryName   = "libchdb.so"
	otherEngines  = "pass --engine PATH to use a libchdb that you have, or --clickhouse to use a server"
)

// enginePackage is one of ClickHouse's own npm packages. Its integrity is the
// hash of its tarball, as `npm view` prints it. Where none is pinned, there is
// only npm's check against the registry's hash.
type enginePackage struct{ spec, integrity string }

// platformEngine returns the zero package where there is none.
func platformEngine() enginePackage {
	return map[string]enginePackage{
		"linux/amd64": {
			"@chdb/lib-linux-x64-gnu@" + engineVersion,
			"sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
		},
		"linux/arm64":  {spec: "@chdb/lib-linux-arm64-gnu@" + engineVersion},
		"darwin/amd64": {spec: "@chdb/lib-darwin-x64@" + engineVersion},
		"darwin/arm64": {spec: "@chdb/lib-darwin-arm64@" + engineVersion},
	}[runtime.GOOS+"/"+runtime.GOARCH]
}

// FetchEngine returns the path of ClickHouse's library in the user's cache
// folder, or in $SLUICE_CACHE. If it is not there, it fetches it with npm and
// reports on progress, which may be nil. Processes may call it at the same time.
func FetchEngine(ctx context.Context, progress io.Writer) (path string, err error) {
	return platformEngine().fetch(ctx, progress, func(string) {})
}

// CacheDir returns the folder for downloads: $SLUICE_CACHE, or one in the
// user's cache folder.
func CacheDir() (string, error) {
	if dir := os.Getenv("SLUICE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder (set SLUICE_CACHE to choose one): %w", err)
	}
	return filepath.Join(dir, "sluice"), nil
}

func (p enginePackage) fetch(ctx context.Context, progress io.Writer, status func(string)) (string, error) {
	if p.spec == "" {
		return "", fmt.Errorf("there is no ClickHouse engine for %s/%s: %s", runtime.GOOS, runtime.GOARCH, otherEngines)
	}
	dir, err := Locate(fmt.Sprintf("chdb-%s-%s-%s", engineVersion, runtime.GOOS, runtime.GOARCH))
	if err != nil {
		return "", err
	}
	library := filepath.Join(dir, libraryName)
	if exists(library) {
		return library, nil
	}
	report := func(step string) {
		status(step)
		fmt.Fprintln(cmp.Or(progress, io.Discard), step)
	}
	if err := p.install(ctx, library, report); err != nil {
		return "", fmt.Errorf("fetch the ClickHouse engine: %w", err)
	}
	return library, nil
}

// install makes library appear whole or not at all.
func (p enginePackage) install(ctx context.Context, library string, report func(string)) error {
	dir := filepath.Dir(library)
	lock, err := folderLock(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if held, _ := lock.TryLock(); !held {
		report("waiting for another process to fetch the ClickHouse engine")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	if exists(library) {
		return nil
	}
	// A killed process leaves its work here, and its npm may still be writing.
	scratch := filepath.Join(dir, "partial")
	_ = os.RemoveAll(scratch)
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}

	tarball, err := p.download(ctx, work, report)
	if err != nil {
		return err
	}
	report("checking and unpacking the ClickHouse engine into " + dir)
	unpacked := filepath.Join(work, libraryName)
	if err := p.unpack(ctx, tarball, unpacked); err != nil {
		return err
	}
	return os.Rename(unpacked, library)
}

func (p enginePackage) download(ctx context.Context, dir string, report func(string)) (tarball string, _ error) {
	var output lastOutput
	cmd := exec.CommandContext(ctx, "npm", "pack", "--ignore-scripts", "--loglevel=error", p.spec)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &output, &output, time.Second
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("npm is not installed: install it, or %s", otherEngines)
	} else if err != nil {
		return "", err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()

	step := "fetching the ClickHouse engine with npm (180 MB, only once)"
	report(step)
	for began := time.Now(); ; {
		select {
		case <-time.After(5 * time.Second): // npm does not say how far it has got
			report(fmt.Sprintf("%s: %.0f s so far", step, time.Since(began).Seconds()))
		case err := <-done:
			files, _ := os.ReadDir(dir)
			if err != nil || len(files) != 1 {
				return "", fmt.Errorf("npm pack %s (%s): %s", p.spec, cmd.ProcessState, strings.TrimSpace(string(output)))
			}
			return filepath.Join(dir, files[0].Name()), nil
		}
	}
}

// unpack checks the tarball against the pin, if any, and only then reads it.
func (p enginePackage) unpack(ctx context.Context, tarball, library string) error {
	in, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer in.Close()
	defer context.AfterFunc(ctx, func() { in.Close() })()
	hash := sha512.New()
	size, err := io.Copy(hash, in)
	if err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); p.integrity != "" && got != p.integrity {
		return fmt.Errorf("%s has checksum %s, not the pinned %s: check npm's registry setting", p.spec, got, p.integrity)
	}

	plain, err := gzip.NewReader(io.NewSectionReader(in, 0, size))
	if err != nil {
		return err
	}
	archive := tar.NewReader(plain)
	for name := ""; name != "package/"+libraryName && name != "package/libchdb.dylib"; {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("find %s in %s: %w", libraryName, p.spec, err)
		}
		name = header.Name
	}
	out, err := os.OpenFile(library, os.O_CREATE|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, archive)
	return errors.Join(err, out.Sync(), out.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
