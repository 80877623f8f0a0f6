package replay

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/replay/trail"
)

const bundleFormat = "sluice-evidence/1"

// Limits on a bundle.
const (
	MaxBundleRecords = 100_000
	MaxBundleBytes   = 1 << 30
)

// A bundle has nothing that its check does not cover, and only one way to be written. Of other records it has only hashes.
type bundle struct {
	Format      string    `json:"format"`
	PublicKey   string    `json:"publicKey"`
	Checkpoints []string  `json:"checkpoints"`
	Records     []exhibit `json:"records"`
}

type exhibit struct {
	AuditID string `json:"audit_id"`
	// Checkpoint is a place in the bundle's list, and Index the record's in that checkpoint's tree.
	Checkpoint int      `json:"checkpoint"`
	Index      int64    `json:"index"`
	Record     []byte   `json:"record"`
	Hashes     [][]byte `json:"hashes"`
}

func (b *bundle) text() ([]byte, error) {
	text, err := json.Marshal(b, jsontext.WithIndent(" "))
	return append(text, '\n'), err
}

// Bundle returns the file that holds some proofs, each record once.
func Bundle(publicKey string, proofs []*client.InclusionProof) ([]byte, error) {
	b := &bundle{Format: bundleFormat, PublicKey: publicKey}
	seen, places := ids{}, map[string]int{}
	for _, proof := range proofs {
		record, err := readRecord(proof.Checkpoint.Stream, proof.Record)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", proof.AuditID, err)
		}
		if seen[record.id()] {
			continue
		}
		note := proof.Checkpoint.Note
		if _, listed := places[note]; !listed {
			places[note], b.Checkpoints = len(b.Checkpoints), append(b.Checkpoints, note)
		}
		seen[record.id()], b.Records = true, append(b.Records, exhibit{record.id(), places[note], proof.Index, proof.Record, proof.Hashes})
	}
	return b.text()
}

func readRecord(name string, value []byte) (*sighting, error) {
	f := flowWhere(func(f anyFlow) bool { return f.name() == name })
	if f == nil {
		return nil, fmt.Errorf("this Sluice has no stream %.64q", name)
	}
	return f.read(value)
}

// An Exhibit is a record that has been proved.
type Exhibit struct {
	*Event
	// Whole is the record itself, with every field.
	Whole any `json:"whole"`
	// Checkpoint is the signed note that covers it.
	Checkpoint string `json:"checkpoint"`
}

// CheckBundle returns a bundle's records, if each is in a tree that a key signed and no byte of the file has changed.
func CheckBundle(text []byte, publicKey string) (exhibits []*Exhibit, err error) {
	var b bundle
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &b); err != nil || b.Format != bundleFormat {
		return nil, cmp.Or(wrap("it is not a bundle of evidence", err), fmt.Errorf("its format is %.40q, not %s", b.Format, bundleFormat))
	}
	if written, err := b.text(); err != nil || !bytes.Equal(written, text) {
		return nil, errors.New("it is not byte for byte as it was written; an editor or a transfer may have changed its spacing, line ends or encoding")
	}
	if b.PublicKey != publicKey {
		return nil, fmt.Errorf("it was made under the key %.200q, not the one given", b.PublicKey)
	}
	checkpoints := make([]*trail.Checkpoint, len(b.Checkpoints))
	for i, note := range b.Checkpoints {
		if checkpoints[i], err = openExactly(note, publicKey); err != nil {
			return nil, fmt.Errorf("checkpoint %d: %w", i, err)
		}
	}
	used := 0
	for _, e := range b.Records {
		// Checkpoints are listed as they are first used, so that no number can be swapped for another.
		if e.Checkpoint < 0 || e.Checkpoint > used || e.Checkpoint >= len(checkpoints) {
			return nil, fmt.Errorf("%.64s: it names the wrong checkpoint", e.AuditID)
		}
		used = max(used, e.Checkpoint+1)
		record, err := e.check(checkpoints[e.Checkpoint])
		if err != nil {
			return nil, fmt.Errorf("%.64s: %w", e.AuditID, err)
		}
		exhibits = append(exhibits, &Exhibit{record.event(), record.verdict, checkpoints[e.Checkpoint].Note})
	}
	if used == 0 || used < len(checkpoints) {
		return nil, errors.New("records have been removed from it")
	}
	slices.SortFunc(exhibits, func(a, b *Exhibit) int { return strings.Compare(a.cursor(), b.cursor()) })
	return exhibits, nil
}

func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// openExactly also refuses what notes allow: further signatures, and other spellings of this one.
func openExactly(note, publicKey string) (*trail.Checkpoint, error) {
	checkpoint, err := trail.Open(note, publicKey)
	if err != nil {
		return nil, err
	}
	signature, _ := strings.CutPrefix(note, checkpoint.Text()+"\n— "+checkpoint.Log+" ")
	if raw, err := base64.StdEncoding.DecodeString(signature); err != nil || base64.StdEncoding.EncodeToString(raw)+"\n" != signature {
		return nil, errors.New("its signature is not as it was written")
	}
	return checkpoint, nil
}

func (e *exhibit) check(checkpoint *trail.Checkpoint) (*sighting, error) {
	var proof tlog.RecordProof
	for _, hash := range e.Hashes {
		if len(hash) != tlog.HashSize {
			return nil, errors.New("a hash of its proof has the wrong length")
		}
		proof = append(proof, tlog.Hash(hash))
	}
	if tlog.CheckRecord(proof, checkpoint.Size, tlog.Hash(checkpoint.Root), e.Index, tlog.Hash(stream.HashOf(e.Record))) != nil {
		return nil, fmt.Errorf("it is not in the tree that was signed for %s", checkpoint.Origin())
	}
	record, err := readRecord(checkpoint.Stream, e.Record)
	if err == nil && (record.id() != e.AuditID || record.link.Seq != e.Index+1) {
		err = fmt.Errorf("the record is really %s", record.id())
	}
	return record, err
}
