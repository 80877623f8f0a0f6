package stream

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
)

// An archive is a ZIP file. Each segment of a partition is an entry, TOPIC/PARTITION/FIRST-OFFSET, of keys
// and values with their lengths before them. Records that the chain dropped are kept, since checkpoints name offsets.
const (
	archiveFormat   = "sluice-log/1"
	manifestName    = "manifest.json"
	segmentBytes    = 1 << 20
	maxSegmentBytes = segmentBytes + 2*events.MaxRecordBytes
	maxManifest     = 64 << 20
	maxPartitions   = 1024
)

// A Manifest says what an archive holds.
type Manifest struct {
	Format string    `json:"format"`
	Time   time.Time `json:"time"`
	// PublicKey is that of the checkpoints. It also tells whether a master key is this log's.
	PublicKey string `json:"publicKey"`
	// Topics has, for each partition, the first offset of each of its segments, and then its end.
	Topics map[string][][]int64 `json:"topics"`
}

type archive struct {
	Manifest
	entries map[string]*zip.File
}

func segmentName(topic string, partition int32, first int64) string {
	return fmt.Sprintf("%s/%d/%015d", topic, partition, first)
}

// OpenArchive returns a Log that reads what Export wrote. Nothing can be written to it, and it can't be followed.
func OpenArchive(file io.ReaderAt, size int64) (*Log, *Manifest, error) {
	zipped, err := zip.NewReader(file, size)
	if err != nil {
		return nil, nil, fmt.Errorf("it is not a whole file from sluice log export: %w", err)
	}
	zipped.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(8*segmentBytes)))
	a := &archive{entries: map[string]*zip.File{}}
	for _, entry := range zipped.File {
		a.entries[entry.Name] = entry
	}
	text, err := a.entry(manifestName, maxManifest)
	if err == nil {
		err = json.Unmarshal(text, &a.Manifest)
	}
	if err == nil {
		err = a.check()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("it is not a file from sluice log export that this Sluice can read: %w", err)
	}
	l := &Log{archive: a, logger: slog.New(slog.DiscardHandler)}
	l.Trust(a.PublicKey)
	return l, &a.Manifest, nil
}

func (a *archive) check() error {
	if a.Format != archiveFormat {
		return fmt.Errorf("its format is %.40q", a.Format)
	}
	if len(a.Topics[events.Control.VerdictTopic()]) != 1 || len(a.Topics[events.CheckpointsTopic]) != 1 {
		return errors.New("it lacks the policy or the checkpoints")
	}
	for topic, partitions := range a.Topics {
		if topic != events.CheckpointsTopic && !slices.ContainsFunc(Chains, func(chain Chain) bool { return chain.Topic == topic || BaseTopic(chain.Name) == topic }) {
			return fmt.Errorf("it has the unknown topic %.100q", topic)
		}
		disordered := func(firsts []int64) bool {
			return len(firsts) == 0 || firsts[0] < 0 || firsts[0] > 0 && chainOn(topic) == nil || !slices.IsSorted(firsts)
		}
		if len(partitions) == 0 || len(partitions) > maxPartitions || slices.ContainsFunc(partitions, disordered) {
			return fmt.Errorf("the segments of %s do not add up", topic)
		}
	}
	return nil
}

func (a *archive) entry(name string, limit uint64) ([]byte, error) {
	entry := a.entries[name]
	if entry == nil || entry.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%s is missing, or too large", name)
	}
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data := make([]byte, entry.UncompressedSize64)
	if _, err = io.ReadFull(content, data); err == nil {
		_, err = io.Copy(io.Discard, content) // the checksum is compared at the end
	}
	return data, err
}

// ends is empty for a stream that the exporting Sluice did not have.
func (a *archive) ends(topic string) map[int32]int64 {
	ends := map[int32]int64{}
	for partition, firsts := range a.Topics[topic] {
		ends[int32(partition)] = firsts[len(firsts)-1]
	}
	return ends
}

func (a *archive) starts(topic string) offsets {
	starts := offsets{}
	for partition, firsts := range a.Topics[topic] {
		starts.set(topic, int32(partition), firsts[0])
	}
	return starts
}

// read returns the records from an offset to the end of its segment.
func (a *archive) read(topic string, partition int32, from int64) ([]*kgo.Record, error) {
	firsts := a.Topics[topic][partition]
	after, _ := slices.BinarySearch(firsts, from+1)
	if after == 0 || after == len(firsts) {
		return nil, fmt.Errorf("the archive has no offset %d in %s partition %d", from, topic, partition)
	}
	first := firsts[after-1]
	name := segmentName(topic, partition, first)
	data, err := a.entry(name, maxSegmentBytes)
	take := func() (part []byte) {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			err = io.ErrUnexpectedEOF
			return nil
		}
		end := n + int(size)
		part, data = data[n:end:end], data[end:]
		return part
	}
	var records []*kgo.Record
	for offset := first; len(data) > 0 && err == nil; offset++ {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Offset: offset, Key: take(), Value: take()})
	}
	if err == nil && int64(len(records)) != firsts[after]-first {
		err = errors.New("it does not have the records that the manifest says")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: in the archive, %s: %w", ErrDamaged, name, err)
	}
	return records[from-first:], nil
}
