package trail

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/conc/iter"
	"golang.org/x/mod/sumdb/note"

	"example.com/sluice/events"
	"example.com/sluice/internal/stream"
)

// A Checkpoint is a tree head whose signature has been checked.
type Checkpoint struct {
	*events.TreeHead
	Note string
}

// NewKey returns the Ed25519 key that a seed gives: the private half, and the public one.
func NewKey(seed []byte) (signer note.Signer, public string, err error) {
	sum := sha256.Sum256(seed)
	private, public, err := note.GenerateKey(bytes.NewReader(seed), fmt.Sprintf("sluice-%x", sum[:6]))
	if err != nil {
		return nil, "", err
	}
	signer, err = note.NewSigner(private)
	return signer, public, err
}

// Open checks a note's signature under a public key.
func Open(text, public string) (*Checkpoint, error) {
	verifier, err := note.NewVerifier(strings.TrimSpace(public))
	if err != nil {
		return nil, fmt.Errorf("the public key: %w", err)
	}
	signed, err := note.Open([]byte(text), note.VerifierList(verifier))
	if err != nil {
		return nil, fmt.Errorf("it is not signed by %s: %w", verifier.Name(), err)
	}
	head, err := events.ParseTreeHead(signed.Text)
	if err == nil && chainNamed(head.Stream) == nil {
		err = fmt.Errorf("this Sluice has no stream %s", head.Stream)
	}
	return &Checkpoint{head, text}, err
}

func chainNamed(name string) *stream.Chain {
	if place := slices.IndexFunc(stream.Chains, func(chain stream.Chain) bool { return chain.Name == name }); place >= 0 {
		return &stream.Chains[place]
	}
	return nil
}

// ReadFiles returns the checkpoints in files, and in folders of them. A file holds notes, or
// JSON Lines of what a webhook or GET /v1/checkpoints was given.
func ReadFiles(public string, paths ...string) (all []*Checkpoint, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			inside, _ := filepath.Glob(filepath.Join(path, "*.txt"))
			more, err := ReadFiles(public, inside...)
			if all = append(all, more...); err != nil {
				return nil, err
			}
			continue
		}
		notes, err := notesIn(path)
		if err == nil && len(notes) == 0 {
			err = errors.New("there is no checkpoint in it")
		}
		for _, text := range notes {
			checkpoint, fault := Open(text, public)
			all, err = append(all, checkpoint), errors.Join(err, fault)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

func notesIn(path string) (notes []string, err error) {
	text, err := events.ReadFile(path)
	if events.LooksLikeJSON(text) {
		return notesInJSON(text)
	}
	// A signature's line ends a note. Editors change line ends and blank lines, which are part of what is signed.
	var body string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "— ") {
			notes, body = append(notes, body+"\n"+line+"\n"), ""
		} else if line != "" {
			body += line + "\n"
		}
	}
	if body != "" {
		notes = append(notes, body)
	}
	return notes, err
}

func notesInJSON(text []byte) (notes []string, err error) {
	type noted struct {
		Note string `json:"note"`
	}
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		var value struct {
			Data        noted   `json:"data"`
			Checkpoints []noted `json:"checkpoints"`
		}
		if err := json.UnmarshalDecode(decoder, &value); errors.Is(err, io.EOF) {
			return notes, nil
		} else if err != nil {
			return nil, err
		}
		for _, item := range append(value.Checkpoints, value.Data) {
			if item.Note != "" {
				notes = append(notes, item.Note)
			}
		}
	}
}

// Resume takes the checkpoints that Keep stored. It returns an error that wraps stream.ErrDamaged
// unless the log holds the last record of each, whose hash stands for all before it, or a signed cut covers it.
func (t *Trail) Resume(ctx context.Context, checkpoints []*Checkpoint) error {
	for _, c := range checkpoints {
		t.head(chainNamed(c.Stream), c.Partition).kept = c.Size
	}
	_, err := (&iter.Mapper[*Checkpoint, any]{MaxGoroutines: 16}).MapErr(checkpoints, func(at **Checkpoint) (any, error) {
		c := *at
		last := stream.Cursor{Offset: c.LastOffset, Seq: c.Size, Hash: c.LastHash}
		if err := chainNamed(c.Stream).Read(ctx, t.Log, c.Partition, last, func(*stream.Entry) error { return stream.ErrEnough }); err != nil && !stream.IsExpired(err) {
			return nil, fmt.Errorf("check the checkpoint of %d records signed at %s: %w", c.Size, c.Time.Format(time.RFC3339), err)
		}
		return nil, nil
	})
	return err
}
