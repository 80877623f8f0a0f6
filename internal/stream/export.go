package stream

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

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
