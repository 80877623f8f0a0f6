package events

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A TreeHead is what a checkpoint's note says: the root of a verdict partition's Merkle tree at a size.
type TreeHead struct {
	// Log is the name of the signing key.
	Log, Stream string
	Partition   int32
	Size        int64
	Root        []byte
	Time        time.Time
	// LastOffset and LastHash are the last record's, so that start-up can look for it without reading the others.
	LastOffset int64
	LastHash   []byte
}

// Origin names the tree.
func (h *TreeHead) Origin() string { return fmt.Sprintf("%s/%s/%d", h.Log, h.Stream, h.Partition) }

// Text returns the three lines of a C2SP checkpoint, and two of Sluice's own.
func (h *TreeHead) Text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s\n%d\n%s\ntime %s\nlast %d %s\n", h.Origin(), h.Size, encode(h.Root), h.Time.UTC().Format(time.RFC3339), h.LastOffset, encode(h.LastHash))
}

// ParseTreeHead reads a note, and does not check its signature.
func ParseTreeHead(note string) (*TreeHead, error) {
	bad := errors.New("it is not one of Sluice's checkpoints")
	text, _, _ := strings.Cut(note, "\n\n")
	words := strings.Fields(text)
	if len(words) != 8 || strings.Count(words[0], "/") != 2 {
		return nil, bad
	}
	origin := strings.Split(words[0], "/")
	partition, _ := strconv.ParseInt(origin[2], 10, 32)
	h := &TreeHead{Log: origin[0], Stream: origin[1], Partition: int32(partition)}
	h.Size, _ = strconv.ParseInt(words[1], 10, 64)
	h.Root, _ = base64.StdEncoding.DecodeString(words[2])
	h.Time, _ = time.Parse(time.RFC3339, words[4])
	h.LastOffset, _ = strconv.ParseInt(words[6], 10, 64)
	h.LastHash, _ = base64.StdEncoding.DecodeString(words[7])
	// Whatever did not parse does not come out the same.
	if strings.TrimSuffix(text, "\n")+"\n" != h.Text() || h.Size < 1 || h.Partition < 0 || len(h.Root) != 32 || len(h.LastHash) != 32 {
		return nil, bad
	}
	return h, nil
}

// DecodeCheckpoint reads a record of sluice.checkpoints, and does not check its signature.
func DecodeCheckpoint(value []byte) (*Checkpoint, *TreeHead, error) {
	record, err := CheckpointCodec.Decode(value)
	if err != nil {
		return nil, nil, err
	}
	head, err := ParseTreeHead(record.Note)
	return record, head, err
}
