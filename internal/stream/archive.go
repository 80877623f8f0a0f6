package stream

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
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

// An ArchiveWriter takes each partition's records in order. It is not safe for concurrent use.
type ArchiveWriter struct {
	file     *zip.Writer
	manifest Manifest
	open     map[place]*segment
}

type segment struct {
	data    []byte
	records int64
}

// NewArchiveWriter begins an archive of some topics, given with their partition counts.
func NewArchiveWriter(out io.Writer, publicKey string, topics map[string]int) *ArchiveWriter {
	w := &ArchiveWriter{zip.NewWriter(out), Manifest{archiveFormat, Now(), publicKey, map[string][][]int64{}}, map[place]*segment{}}
	w.file.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor(zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(segmentBytes)))
	for topic, partitions := range topics {
		for partition := range int32(partitions) {
			w.manifest.Topics[topic], w.open[place{topic, partition}] = append(w.manifest.Topics[topic], []int64{0}), &segment{}
		}
	}
	return w
}

// StartAt sets the offset of a partition's first record, before any is added.
func (w *ArchiveWriter) StartAt(topic string, partition int32, offset int64) {
	w.manifest.Topics[topic][partition][0] = offset
}

// Add appends a record to a partition.
func (w *ArchiveWriter) Add(m Message) error {
	at := place{m.Topic, m.Partition}
	s := w.open[at]
	for _, part := range [...][]byte{m.Key, m.Value} {
		s.data = append(binary.AppendUvarint(s.data, uint64(len(part))), part...)
	}
	if s.records++; len(s.data) < segmentBytes {
		return nil
	}
	return w.flush(at)
}

func (w *ArchiveWriter) flush(at place) error {
	s, firsts := *w.open[at], &w.manifest.Topics[at.topic][at.partition]
	if s.records == 0 {
		return nil
	}
	first := (*firsts)[len(*firsts)-1]
	*firsts, *w.open[at] = append(*firsts, first+s.records), segment{}
	return w.entry(segmentName(at.topic, at.partition, first), zstd.ZipMethodWinZip, s.data)
}

func (w *ArchiveWriter) entry(name string, method uint16, data []byte) error {
	entry, err := w.file.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: w.manifest.Time})
	if err == nil {
		_, err = entry.Write(data)
	}
	return err
}

// Close ends the archive. Without that, none of it can be read.
func (w *ArchiveWriter) Close() error {
	for at := range w.open {
		if err := w.flush(at); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(w.manifest, json.Deterministic(true)) // it holds only plain values
	if err := w.entry(manifestName, zip.Deflate, text); err != nil {
		return err
	}
	return w.file.Close()
}

// Export writes an archive of the checkpoints, the verdicts that are kept and the bases of the rest. A damaged log is an error.
func (l *Log) Export(ctx context.Context, out io.Writer, publicKey string, progress *Progress) error {
	cuts, err := l.Cuts(ctx) // first, so that the extents reach them
	if err != nil {
		return err
	}
	extents, err := l.Extents(ctx)
	if err != nil {
		return err
	}
	progress.Expect(extents.Records())
	counts := map[string]int{}
	for topic, ends := range extents {
		counts[topic] = len(ends)
	}
	for _, cut := range cuts {
		counts[BaseTopic(cut.Stream)] = counts[named(cut.Stream).VerdictTopic()]
	}
	w, starts := NewArchiveWriter(out, publicKey, counts), offsets{}
	for _, cut := range cuts {
		topic := named(cut.Stream).VerdictTopic()
		starts.set(topic, cut.Partition, cut.Start())
		w.StartAt(topic, cut.Partition, cut.Start())
		progress.Expect(-cut.Start())
		err := l.scanBase(ctx, &cut, func(suffix string, raw *kgo.Record) error { return w.Add(cut.message(suffix, raw.Value)) })
		if err == nil {
			_, err = l.readBase(ctx, &cut) // it was whole while it was copied
		}
		if err != nil {
			return err
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(extents)) {
		for partition, end := range extents[topic] {
			err := l.copyOut(ctx, topic, partition, starts[topic][partition], end, func(raw *kgo.Record) error {
				progress.Add(1)
				return w.Add(Message{Topic: topic, Partition: partition, Key: raw.Key, Value: raw.Value})
			})
			if err = cmp.Or(err, w.flush(place{topic, partition})); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

// copyOut calls each for every record of a range of offsets, whether or not its chain accepts it.
func (l *Log) copyOut(ctx context.Context, topic string, partition int32, next, end int64, each func(*kgo.Record) error) error {
	if next >= end {
		return nil
	}
	damaged := func(problem string) error {
		return fmt.Errorf("%w at %s partition %d offset %d: %s", ErrDamaged, topic, partition, next, problem)
	}
	var fault error
	chain := chainOn(topic)
	_, err := l.Scan(ctx, topic, partition, next, func(raw *kgo.Record) error {
		switch hash := HashOf(raw.Value); {
		case raw.Offset != next:
			return ErrEnough
		case chain != nil && string(raw.Key) != string(hash[:]):
			fault = damaged("the record does not match its hash")
		default:
			fault = each(raw)
		}
		if next++; fault != nil || next == end {
			return ErrEnough
		}
		return nil
	})
	switch {
	case fault != nil:
		return fault
	case err != nil && !errors.Is(err, ErrEnough):
		return err
	case next < end && chain != nil:
		return l.overtaken(ctx, chain.Name, partition, next, damaged("the log no longer holds it"))
	case next < end:
		return damaged("the log no longer holds it")
	}
	return nil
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
