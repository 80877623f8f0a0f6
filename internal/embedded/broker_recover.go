package embedded

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// kfakeFormat is the version of kfake's files that this package reads and writes.
const kfakeFormat = 1

// recoverStore prepares the folder for kfake, which would cut a log at its
// first fault without a word. Everything is checked before anything is changed,
// and the changes can be interrupted at any point.
func recoverStore(dir string, admin Login, d *disk) (*store, error) {
	s := &store{dir: dir, disk: d, bounds: map[string]bounds{}}
	if err := errors.Join(s.loadTopics(), readJSON(filepath.Join(dir, boundsFile), &s.bounds)); err != nil {
		return nil, err
	}
	partitions := s.partitions()
	if len(partitions)+len(s.bounds) > 0 { // without these files kfake would start afresh
		for _, name := range []string{"meta.json", "topics.json"} {
			if !exists(filepath.Join(dir, name)) {
				return nil, &damage{path: filepath.Join(dir, name), what: "the file is missing"}
			}
		}
	}
	found := map[string]bounds{}
	segments := make([][]segment, len(partitions))
	for i, p := range partitions {
		known := s.bounds[p.key()]
		known.End = max(known.End, p.readMark())
		var err error
		if segments[i], known.End, err = p.check(known); err != nil {
			return nil, err
		}
		found[p.key()] = known
	}
	groupLog := filepath.Join(dir, "groups.log")
	groupLogBytes, err := checkGroupLog(groupLog)
	if err != nil {
		return nil, err
	}

	for i, p := range partitions {
		if err := p.repair(segments[i], found[p.key()], d); err != nil {
			return nil, err
		}
	}
	// kfake would append after a cut-off entry, and never read past it.
	errs := []error{ignoreMissing(os.Truncate(groupLog, int64(groupLogBytes)))}
	// Group members and producer ids are dropped, as a crash drops them: the
	// members have gone with the process, and kfake never forgets an id.
	for _, name := range []string{"session_state.json", "pids.log", "seq_windows.json"} {
		errs = append(errs, ignoreMissing(os.Remove(filepath.Join(dir, name))))
	}
	return s, errors.Join(append(errs, resetAdmin(dir, admin), s.saveBounds(found))...)
}

// repair drops trimmed batches and a cut-off tail, then writes the snapshot
// that a clean stop would have left. Without one that matches the files, kfake
// holds the whole partition in memory as it loads, and loses its start.
func (p partition) repair(segments []segment, b bounds, d *disk) error {
	type entry struct {
		Base int64 `json:"base_offset"`
		Size int   `json:"size"`
	}
	var kept []entry
	durable := position{segment: b.End, offset: b.End}
	for _, seg := range segments {
		path := p.segmentPath(seg.base)
		if seg.whole < seg.size {
			d.log.Warn("broker dropped a write that was cut short and never acknowledged", "file", path, "byte", seg.whole)
		}
		if err := seg.rewriteUnsynced(d, path); err != nil {
			return err
		}
		if err := seg.shorten(path); err != nil {
			return err
		}
		if seg.live < seg.whole {
			kept = append(kept, entry{seg.base, seg.whole - seg.live})
			durable.segment, durable.byte = seg.base, int64(seg.whole-seg.live)
		}
	}
	p.progress().durable = durable
	if slices.ContainsFunc(segments, func(seg segment) bool { return seg.synced < seg.size }) {
		if err := p.syncFolders(d); err != nil {
			return err
		}
	}
	if b.End == 0 {
		return ignoreMissing(os.Remove(filepath.Join(p.dir, "snapshot.json")))
	}
	if len(kept) == 0 { // kfake reads a snapshot only beside a segment
		kept = []entry{{Base: b.End}}
		if err := errors.Join(os.MkdirAll(p.dir, 0o700), os.WriteFile(p.segmentPath(b.End), nil, 0o600)); err != nil {
			return err
		}
	}
	return writeJSON(filepath.Join(p.dir, "snapshot.json"), map[string]any{
		"version": kfakeFormat, "segments": kept,
		"log_start_offset": b.Start, "high_watermark": b.End, "last_stable_offset": b.End,
	})
}

// rewriteUnsynced makes durable the batches that a crash left in the page cache.
// A sync alone would skip those that an earlier one failed to write.
func (seg segment) rewriteUnsynced(d *disk, path string) error {
	if seg.synced == seg.whole {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return overwrite(d, path, data[seg.synced:seg.whole], seg.synced)
}

// shorten leaves only the wanted bytes of a segment.
func (seg segment) shorten(path string) error {
	if seg.live == 0 && seg.whole > 0 {
		if seg.whole == seg.size {
			return nil
		}
		return os.Truncate(path, int64(seg.whole))
	}
	// The index holds only leader epochs and transaction flags, all zero here,
	// and may be missing.
	if err := ignoreMissing(os.Remove(indexPath(path))); err != nil {
		return err
	}
	if seg.live == seg.whole {
		return os.Remove(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return ReplaceFile(path, data[seg.live:seg.whole])
}

// resetAdmin makes the configured password hold: kfake prefers the saved one.
func resetAdmin(dir string, admin Login) error {
	const iterations = 4096
	path := filepath.Join(dir, "sasl.json")
	file := struct {
		Version int            `json:"version"`
		Users   map[string]any `json:"scram256"`
	}{kfakeFormat, map[string]any{}}
	if err := readJSON(path, &file); err != nil {
		return err
	}
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, admin.Password, salt, iterations, sha256.Size)
	if err != nil {
		return err
	}
	file.Users[admin.Username] = map[string]any{"mechanism": Mechanism, "salt": salt, "salted_pass": salted, "iterations": iterations}
	return writeJSON(path, file)
}
