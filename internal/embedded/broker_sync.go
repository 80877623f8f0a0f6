package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// disk syncs files, and remembers a failure for good: the kernel reports a lost
// write once, so a second sync would succeed without the data.
type disk struct {
	fsync  func(*os.File) error
	log    *slog.Logger
	failed atomic.Pointer[error]
}

func (d *disk) err() error {
	if err := d.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (d *disk) sync(f *os.File) error {
	if err := d.fsync(f); err != nil {
		err = refuse("the disk failed to sync %s: %v; check the disk, then restart", f.Name(), err)
		if d.failed.CompareAndSwap(nil, &err) {
			d.log.Error("the broker refuses all requests from now on", "error", err)
		}
	}
	return d.err()
}

func (d *disk) syncPaths(paths ...string) error {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(d.sync(f), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// position is a place between two batches of a partition.
type position struct{ segment, byte, offset int64 }

// progress is how far a partition is on the disk. kfake only writes to the page
// cache. One waiter at a time syncs, for all who asked before it began.
type progress struct {
	mu      sync.Mutex
	durable position
	wanted  int64
	syncing chan struct{} // closed when the sync under way, if any, ends
}

func (g *progress) durableEnd() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.durable.offset
}

// await returns once the records before end, which kfake must have written, are on the disk.
func (p partition) await(d *disk, end int64) error {
	g := p.progress()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wanted = max(g.wanted, end)
	for g.durable.offset < end && d.err() == nil {
		if done := g.syncing; done != nil {
			g.mu.Unlock()
			<-done
			g.mu.Lock()
			continue
		}
		from, wanted := g.durable, g.wanted
		g.syncing = make(chan struct{})
		g.mu.Unlock()
		reached, err := p.sync(d, from, wanted)
		g.mu.Lock()
		close(g.syncing)
		g.syncing = nil
		if err != nil {
			return err
		}
		g.durable = reached
	}
	return d.err()
}

func (p partition) sync(d *disk, at position, end int64) (position, error) {
	for at.offset < end {
		next, err := p.syncSegment(d, at, end)
		if err == nil && next == at && at.byte == 0 {
			err = errors.New("it is missing or empty")
		}
		if err != nil {
			return at, refuse("sync %s: %v", p.segmentPath(at.segment), err)
		}
		if at = next; at.offset < end { // kfake names a segment after its first offset
			at = position{segment: at.offset, offset: at.offset}
		}
	}
	return at, p.writeMark(at.offset)
}

// syncSegment syncs the batches from at to offset end, or to the end of their file.
func (p partition) syncSegment(d *disk, from position, end int64) (position, error) {
	f, err := os.Open(p.segmentPath(from.segment))
	if err != nil {
		return from, ignoreMissing(err) // it was trimmed, and so had been synced
	}
	defer f.Close()
	at := from
	for header := make([]byte, batchHeaderBytes); at.offset < end; {
		if _, err := f.ReadAt(header, at.byte); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return from, err
		}
		if int64(binary.BigEndian.Uint64(header)) != at.offset {
			return from, fmt.Errorf("offset %d is not at byte %d", at.offset, at.byte)
		}
		at.byte, at.offset = at.byte+int64(batchSize(header)), batchEnd(header)
	}
	if at == from {
		return at, nil
	}
	if err := d.sync(f); err != nil || from.byte > 0 {
		return at, err
	}
	return at, p.syncFolders(d)
}

func (p partition) syncFolders(d *disk) error {
	return d.syncPaths(p.dir, filepath.Dir(p.dir), filepath.Dir(filepath.Dir(p.dir)))
}

// The mark is the offset up to which a partition was synced. It is written after
// each sync and never synced itself, so a power cut can leave it behind, but
// never ahead.
func (p partition) markPath() string {
	return filepath.Join(p.dir, fmt.Sprintf("synced-%x", p.topic.ID))
}

func (p partition) writeMark(offset int64) error {
	f, err := os.OpenFile(p.markPath(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	mark := binary.BigEndian.AppendUint64(nil, uint64(offset))
	_, err = f.Write(binary.BigEndian.AppendUint32(mark, crc32.Checksum(mark, castagnoli)))
	return errors.Join(err, f.Close())
}

// readMark returns 0 if no mark reached the disk.
func (p partition) readMark() int64 {
	mark, _ := os.ReadFile(p.markPath())
	if len(mark) != 12 || crc32.Checksum(mark[:8], castagnoli) != binary.BigEndian.Uint32(mark[8:]) {
		return 0
	}
	return int64(binary.BigEndian.Uint64(mark))
}
