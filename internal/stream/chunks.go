package stream

import (
	"bytes"
	"crypto/sha256"
	"io"
)

const chunkBytes = 512 << 10

// chunks are a snapshot's bytes, cut to the size of records. They are never joined, since that would take as much memory again.
type chunks [][]byte

func (c *chunks) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(*c) == 0 {
			*c = chunks{nil} // most snapshots are small, so the first grows as needed
		} else if len((*c)[len(*c)-1]) == chunkBytes {
			*c = append(*c, make([]byte, 0, chunkBytes))
		}
		last := &(*c)[len(*c)-1]
		n := min(len(rest), chunkBytes-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(data), nil
}

func (c *chunks) reader() io.Reader {
	readers := make([]io.Reader, len(*c))
	for i, chunk := range *c {
		readers[i] = bytes.NewReader(chunk)
	}
	return io.MultiReader(readers...)
}

func (c *chunks) size() (size int) {
	for _, chunk := range *c {
		size += len(chunk)
	}
	return size
}

func (c *chunks) hash() []byte {
	h := sha256.New()
	for _, chunk := range *c {
		h.Write(chunk)
	}
	return h.Sum(nil)
}
