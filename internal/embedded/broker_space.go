package embedded

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// reserveBytes is kept from records, so that offsets can still be committed and topics trimmed.
	reserveBytes = 8 << 20
	// faultMemory is how long a write that failed counts against the disk, whatever room it reports.
	faultMemory = time.Second

	batchProducerAt = 43
)

// space keeps records off a disk that has no room for them, and mends what kfake does when a write fails all the same.
type space struct {
	dir   string
	log   *slog.Logger
	fault atomic.Pointer[writeFault]
	// failures counts the batches that kfake could not write, as an int64 by producer.
	failures sync.Map
}

type writeFault struct {
	err error
	at  time.Time
}

type producer struct {
	place
	id int64
}

// check returns an error unless so many more bytes fit.
func (s *space) check(bytes int) error {
	var stat unix.Statfs_t
	// A file system that does not tell its size is left to fail the write.
	if unix.Statfs(s.dir, &stat) != nil || stat.Blocks == 0 || stat.Bavail*uint64(stat.Bsize) >= uint64(reserveBytes+bytes) {
		return nil //nolint:nilerr // see above
	}
	return s.fail(fmt.Errorf("the disk of %s is full: it needs more than %d MiB free", s.dir, (reserveBytes+bytes)>>20))
}

func (s *space) fail(err error) error {
	if s.fault.Swap(&writeFault{err, time.Now()}) == nil {
		s.log.Error("the broker takes no records until it can write again", "error", err)
	}
	return err
}

// err is the latest reason for refusing records, if it may still hold.
func (s *space) err() error {
	fault := s.fault.Load()
	switch {
	case fault == nil:
		return nil
	case time.Since(fault.at) < faultMemory:
		return fault.err
	}
	return s.check(0)
}

func (s *space) wrote() {
	if fault := s.fault.Load(); fault != nil && time.Since(fault.at) >= faultMemory && s.fault.CompareAndSwap(fault, nil) {
		s.log.Info("the broker takes records again")
	}
}

// Full says why the broker can't take records, or is nil. Unlike Err's, the cause can pass.
func (b *Broker) Full() error { return b.space.err() }

// hear reports whether one of kfake's warnings is of a failed write. kfake waits meanwhile.
func (s *space) hear(warning string) bool {
	if strings.HasPrefix(warning, "persist group entry write") {
		// kfake would append after the part that was written, and start-up would take that for damage.
		path := filepath.Join(s.dir, "groups.log")
		if whole, err := checkGroupLog(path); err == nil {
			_ = os.Truncate(path, int64(whole)) // the next failure tries again
		}
	} else if !strings.HasPrefix(warning, "persist batch") {
		return false
	}
	_ = s.fail(fmt.Errorf("the disk refused a write: %s", warning))
	return true
}

// disguise changes the id of a producer once a batch of its has failed. kfake notes a batch's sequence numbers
// before it writes, so it would take the retry for a duplicate, and acknowledge it. failed counts a failure of this batch.
func (s *space) disguise(at place, batch []byte) (failed func()) {
	if len(batch) < batchHeaderBytes {
		return func() {}
	}
	p := producer{at, int64(binary.BigEndian.Uint64(batch[batchProducerAt:]))}
	counted, _ := s.failures.Load(p)
	failures, _ := counted.(int64)
	if failures > 0 && p.id >= 0 {
		binary.BigEndian.PutUint64(batch[batchProducerAt:], uint64(p.id^failures))
		sealBatch(batch)
	}
	return func() { s.failures.Store(p, failures+1) }
}
