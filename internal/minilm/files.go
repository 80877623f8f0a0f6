package minilm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const repository = "sentence-transformers/all-MiniLM-L6-v2"

// A pinnedFile is a file of the model's repository, known by its content.
type pinnedFile struct {
	name   string
	size   int64
	sha256 string
}

var (
	vocabularyFile = pinnedFile{"vocab.txt", 231508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"}
	weightsFile    = pinnedFile{"model.safetensors", 90868376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"}
)

// open returns the file in dir, at its start, if its content is right.
func (p pinnedFile) open(dir string) (*os.File, error) {
	f, err := os.Open(filepath.Join(dir, p.name))
	if err != nil {
		return nil, err
	}
	if err := p.copy(io.Discard, io.NewSectionReader(f, 0, p.size+1)); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w: download it again (in a git clone, with `git lfs pull`)", f.Name(), err)
	}
	return f, nil
}

func (p pinnedFile) intact(dir string) bool {
	f, err := p.open(dir)
	if err == nil {
		f.Close()
	}
	return err == nil
}

// copy fails unless what it copied was the pinned content.
func (p pinnedFile) copy(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, p.size+1))
	switch sum := hex.EncodeToString(hash.Sum(nil)); {
	case err != nil:
		return err
	case size > p.size:
		return fmt.Errorf("it has more than the expected %d bytes", p.size)
	case size < p.size:
		return fmt.Errorf("it has %d bytes, not %d", size, p.size)
	case sum != p.sha256:
		return fmt.Errorf("it has SHA-256 %s, not the pinned %s", sum, p.sha256)
	}
	return nil
}
