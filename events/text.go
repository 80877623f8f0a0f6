package events

import (
	"bytes"
	"encoding/pem"
	"io"
	"os"
	"strings"
)

// unixLines reads CRLF, and a lone CR, as LF.
type unixLines struct {
	io.Reader
	afterCR bool
}

func (u *unixLines) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if !u.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !u.afterCR {
			kept = append(kept, c)
		}
		u.afterCR = c == '\r'
	}
	return len(kept), err
}

// ReadText returns all of a Text, with its line ends as on Unix. It is not for commands, in which they matter.
func ReadText(r io.Reader) (string, error) {
	text, err := io.ReadAll(&unixLines{Reader: Text(r)})
	return string(text), err
}

// ReadFile is ReadText of a file, without the space around it: for a key, a password or JSON.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := ReadText(file)
	return []byte(strings.TrimSpace(text)), err
}

// TidyPEM undoes what makes a reader of PEM pass over a block in silence: indentation,
// a byte order mark, as between two files that were joined, and a missing line end there.
func TidyPEM[T string | []byte](text T) (tidy []byte) {
	parted := strings.ReplaceAll(strings.ReplaceAll(string(text), "\uFEFF", ""), "-----BEGIN", "\n-----BEGIN")
	for line := range strings.Lines(strings.ReplaceAll(parted, "\r", "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			tidy = append(append(tidy, line...), '\n')
		}
	}
	return tidy
}

// FirstPEM returns the first block of a text, or nil.
func FirstPEM(text string) *pem.Block {
	block, _ := pem.Decode(TidyPEM(text))
	return block
}
