package embedded

import (
	"os"
	"path/filepath"
)

// BundleDir is where a release archive has its engine and its model, beside bin.
const BundleDir = "lib/sluice"

// Locate returns a download's folder: the one that came with the binary, if there is one, and else its place under CacheDir.
func Locate(name string) (string, error) {
	binary, _ := os.Executable() // without it, there is still the cache
	return locate(binary, name)
}

func locate(binary, name string) (string, error) {
	if binary, err := filepath.EvalSymlinks(binary); err == nil {
		if bundled := filepath.Join(binary, "..", "..", BundleDir, name); exists(bundled) {
			return bundled, nil
		}
	}
	cache, err := CacheDir()
	return filepath.Join(cache, name), err
}
