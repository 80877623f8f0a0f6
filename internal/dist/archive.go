package main

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

const sumsName = "SHA256SUMS"

// appendSum adds a line as sha256sum prints it.
func appendSum(sums, sum []byte, name string) []byte { return fmt.Appendf(sums, "%x  %s\n", sum, name) }

// writeArchive puts the files, and a list of their hashes, under one folder. It returns the archive's own hash.
func writeArchive(to, top string, files map[string]string, modified time.Time) ([]byte, error) {
	out, err := os.Create(to)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	whole := sha256.New()
	compressed := gzip.NewWriter(io.MultiWriter(out, whole))
	archive := tar.NewWriter(compressed)
	begin := func(name string, size int64) error {
		mode := int64(0o644)
		if path.Dir(name) == "bin" {
			mode = 0o755
		}
		return archive.WriteHeader(&tar.Header{Name: path.Join(top, name), Size: size, Mode: mode, ModTime: modified})
	}
	var sums []byte
	add := func(name string) error {
		in, err := os.Open(files[name])
		if err != nil {
			return err
		}
		defer in.Close()
		info, err := in.Stat()
		if err == nil {
			err = begin(name, info.Size())
		}
		if err != nil {
			return err
		}
		hash := sha256.New()
		_, err = io.Copy(io.MultiWriter(archive, hash), in)
		sums = appendSum(sums, hash.Sum(nil), name)
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := add(name); err != nil {
			return nil, fmt.Errorf("add %s: %w", name, err)
		}
	}
	if err = begin(sumsName, int64(len(sums))); err == nil {
		_, err = archive.Write(sums)
	}
	err = errors.Join(err, archive.Close(), compressed.Close(), out.Close())
	return whole.Sum(nil), err
}
