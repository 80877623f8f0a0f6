package embedded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const boundsFile = "bounds.json"

// store looks after kfake's folder. kfake saves a partition's start only on a
// clean stop, and forgets its end once it is empty, so the store keeps both in
// a file of its own. Nothing is deleted before that file says so.
type store struct {
	dir     string
	cluster *kfake.Cluster
	disk    *disk
	topics  atomic.Pointer[catalog] // asking kfake would wait behind its disk writes

	mu     sync.Mutex
	bounds map[string]bounds // by partition.key
}

// bounds says that a partition begins at Start and reaches End or further.
type bounds struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// topic is an entry of kfake's topics.json.
type topic struct {
	Name       string            `json:"name"`
	ID         []byte            `json:"id"`
	Partitions int32             `json:"partitions"`
	Configs    map[string]string `json:"configs"`

	folder   string // with a partition's number, its dir
	progress []*progress
}

type catalog struct {
	list   []*topic
	byName map[string]*topic
	byID   map[string]*topic
}

func (c *catalog) find(name string, id [16]byte) *topic {
	return cmp.Or(c.byName[name], c.byID[string(id[:])])
}

func (t *topic) partition(n int32) partition {
	return partition{t, n, t.folder + strconv.Itoa(int(n))}
}

type partition struct {
	topic  *topic
	number int32
	dir    string
}

func (p partition) progress() *progress { return p.topic.progress[p.number] }

// key tells a partition from that of an earlier topic with the same name.
func (p partition) key() string { return fmt.Sprintf("%s-%d/%x", p.topic.Name, p.number, p.topic.ID) }

func (p partition) segmentPath(base int64) string {
	return filepath.Join(p.dir, strconv.FormatInt(base, 10)+".dat")
}

// segments returns the offsets that name the partition's files, in order.
func (p partition) segments() ([]int64, error) {
	entries, err := os.ReadDir(p.dir)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var bases []int64
	for _, entry := range entries {
		name, isSegment := strings.CutSuffix(entry.Name(), ".dat")
		if base, err := strconv.ParseInt(name, 10, 64); isSegment && err == nil {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return bases, nil
}

func (s *store) loadTopics() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var file struct{ Topics []*topic }
	if err := readJSON(filepath.Join(s.dir, "topics.json"), &file); err != nil {
		return err
	}
	before, next := cmp.Or(s.topics.Load(), &catalog{}), &catalog{file.Topics, map[string]*topic{}, map[string]*topic{}}
	for _, t := range file.Topics {
		t.folder = filepath.Join(s.dir, "partitions", url.PathEscape(t.Name)+"-")
		if known := before.byID[string(t.ID)]; known != nil {
			t.progress = slices.Clone(known.progress)
		}
		for len(t.progress) < int(t.Partitions) {
			t.progress = append(t.progress, &progress{})
		}
		next.byName[t.Name], next.byID[string(t.ID)] = t, t
	}
	s.topics.Store(next)
	return nil
}

func (s *store) partitions() []partition {
	var all []partition
	for _, t := range s.topics.Load().list {
		for n := range t.Partitions {
			all = append(all, t.partition(n))
		}
	}
	return all
}

func (s *store) find(at place) (_ partition, found bool) {
	t := s.topics.Load().find(at.topic, at.topicID)
	if t == nil || at.partition < 0 || at.partition >= t.Partitions {
		return partition{}, false
	}
	return t.partition(at.partition), true
}

// usesAppendTime errs towards true for a topic that is being created.
func (s *store) usesAppendTime(name string, id [16]byte) bool {
	t := s.topics.Load().find(name, id)
	return t == nil || t.Configs["message.timestamp.type"] == "LogAppendTime"
}

// recordEnds notes how far each partition is on the disk, so that start-up can
// tell if one has become shorter.
func (s *store) recordEnds() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := map[string]bounds{}
	for _, p := range s.partitions() {
		now[p.key()] = bounds{s.bounds[p.key()].Start, p.progress().durableEnd()}
	}
	return s.saveBounds(now)
}

func (s *store) saveBounds(next map[string]bounds) error {
	if maps.Equal(next, s.bounds) {
		return nil
	}
	if err := writeJSON(filepath.Join(s.dir, boundsFile), next); err != nil {
		return fmt.Errorf("record the log's bounds: %w", err)
	}
	s.bounds = next
	return nil
}

// deleteRecords carries out a request, and replaces its offsets of -1, "the
// end", with the offsets that were used.
func (s *store) deleteRecords(m *kmsg.DeleteRecordsRequest) error {
	for _, p := range s.partitions() {
		for _, t := range m.Topics {
			for i := range t.Partitions {
				if asked := &t.Partitions[i]; t.Topic == p.topic.Name && asked.Partition == p.number {
					if err := s.trim(p, &asked.Offset); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// trim removes the records before *offset from the log and from the disk. An
// offset outside the log changes nothing.
func (s *store) trim(p partition, offset *int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := s.cluster.PartitionInfo(p.topic.Name, p.number)
	if info == nil {
		return nil
	}
	if *offset == -1 {
		*offset = info.HighWatermark
	}
	if *offset <= info.LogStartOffset || *offset > info.HighWatermark {
		return nil
	}
	if err := p.await(s.disk, info.HighWatermark); err != nil {
		return err
	}
	next := maps.Clone(s.bounds)
	next[p.key()] = bounds{*offset, info.HighWatermark}
	if err := s.saveBounds(next); err != nil {
		return err
	}
	if err := s.cluster.DeleteRecords(p.topic.Name, p.number, *offset); err != nil {
		return err
	}
	return p.scrub(s.disk, *offset)
}

// scrub overwrites the batches before start that share a file with later ones,
// as kfake deletes only whole files. It has the file open, and knows positions
// in it, so the batches keep their place and their headers until start-up.
func (p partition) scrub(d *disk, start int64) error {
	bases, err := p.segments()
	if err != nil || len(bases) == 0 {
		return err
	}
	data, err := os.ReadFile(p.segmentPath(bases[0]))
	if err != nil {
		return err
	}
	from, to := -1, 0
	for rest := data; len(rest) >= batchHeaderBytes && batchEnd(rest) <= start; rest = data[to:] {
		size := batchSize(rest)
		if size < batchHeaderBytes || size > len(rest) {
			return fmt.Errorf("%s is damaged at byte %d", p.segmentPath(bases[0]), to)
		}
		records := rest[batchHeaderBytes:size]
		if from < 0 && len(bytes.TrimLeft(records, "\x00")) > 0 {
			from = to
		}
		clear(records)
		to += size
	}
	if from < 0 {
		return nil
	}
	return overwrite(d, p.segmentPath(bases[0]), data[from:to], from)
}

func overwrite(d *disk, path string, data []byte, at int) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, int64(at))
	return errors.Join(err, d.sync(f), f.Close())
}

// applyRetention trims, as Kafka does, the segments that were last written
// more than their topic's retention.ms ago.
func (s *store) applyRetention(now time.Time) error {
	var errs []error
	for _, p := range s.partitions() {
		if ms, err := strconv.ParseInt(p.topic.Configs["retention.ms"], 10, 64); err == nil && ms >= 0 {
			errs = append(errs, s.expire(p, now.UnixMilli()-ms))
		}
	}
	return errors.Join(errs...)
}

func (s *store) expire(p partition, beforeMs int64) error {
	info := s.cluster.PartitionInfo(p.topic.Name, p.number) // first, so that no later record is trimmed
	bases, err := p.segments()
	if info == nil || err != nil {
		return err
	}
	keepFrom := info.HighWatermark
	for _, base := range bases {
		stat, err := os.Stat(p.segmentPath(base))
		if err != nil {
			return ignoreMissing(err) // trimmed meanwhile
		}
		if stat.ModTime().UnixMilli() > beforeMs {
			keepFrom = min(keepFrom, base)
			break
		}
	}
	return s.trim(p, &keepFrom)
}

// readJSON leaves v as it is if the file is missing.
func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return ReplaceFile(path, data)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
