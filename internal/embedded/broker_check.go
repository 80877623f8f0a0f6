package embedded

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
)

const sectorBytes = 512

// damage is a fault in the log that a crash cannot explain.
type damage struct {
	path string
	at   int
	what string
}

func (d *damage) Error() string {
	return fmt.Sprintf("the log is damaged: %s, byte %d: %s; nothing was changed: restore the folder from a backup", d.path, d.at, d.what)
}

// segment is what the check found in one file. Of its size bytes, those from
// live to whole are wanted: before them are trimmed batches, and after them is
// what a crash tore. Those before synced are known to have reached the disk.
type segment struct {
	base                      int64
	live, synced, whole, size int
	end                       int64 // the offset after the last whole batch
}

func indexPath(segmentPath string) string { return strings.TrimSuffix(segmentPath, ".dat") + ".idx" }

// check reads a whole partition, and returns its segments and its end offset.
// Past known.End, a crash can have torn the log: all from there on is unwanted.
func (p partition) check(known bounds) (_ []segment, end int64, _ error) {
	bases, err := p.segments()
	if err != nil {
		return nil, 0, err
	}
	var segments []segment
	end = known.Start
	where, at := p.dir, 0
	torn := false
	for _, base := range bases {
		path := p.segmentPath(base)
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, 0, err
		}
		if torn = torn || base > end && end >= known.End; torn {
			segments = append(segments, segment{base: base, size: len(data)})
			continue
		}
		seg, fault := checkSegment(data, base, known, end)
		torn = seg.whole < seg.size
		if fault != nil {
			fault.path = path
			return nil, 0, fault
		}
		segments, end = append(segments, seg), max(end, seg.end)
		where, at = path, seg.whole
	}
	if end < known.End {
		return nil, 0, &damage{where, at, fmt.Sprintf("the partition ends at offset %d, but had reached %d", end, known.End)}
	}
	return segments, end, nil
}

// checkSegment checks a file of a partition whose earlier files, if any, reach
// offset reached.
func checkSegment(data []byte, base int64, known bounds, reached int64) (segment, *damage) {
	seg, start := segment{base: base, size: len(data), end: base}, known.Start
	fail := func(format string, args ...any) (segment, *damage) {
		return seg, &damage{at: seg.whole, what: fmt.Sprintf(format, args...)}
	}
	if base > reached {
		return fail("offsets %d to %d are missing", reached, base-1)
	}
	if base < reached && reached > start {
		return fail("the segment before reaches offset %d", reached)
	}
	for rest := data; len(rest) >= batchHeaderBytes; rest = data[seg.whole:] {
		// The CRC does not cover the offset, length, epoch or magic.
		first, size := int64(binary.BigEndian.Uint64(rest)), batchSize(rest)
		shortened := seg.whole == 0 && base < first && first <= start // by an earlier start-up
		fault, suspect := "", batchHeaderBytes
		switch {
		case first != seg.end && !shortened:
			fault = fmt.Sprintf("a batch has offset %d, not %d", first, seg.end)
		case size < batchHeaderBytes || binary.BigEndian.Uint32(rest[batchEpochAt:]) != 0 || rest[batchMagicAt] != batchMagic:
			fault = "a batch's header is malformed"
		case size > len(rest) && holdsWholeBatch(rest):
			fault = "a batch's length is wrong"
		case size > len(rest):
			return seg, nil
		case batchEnd(rest) <= start:
			seg.live += size // its records may have been scrubbed
		case !matchesCRC(rest[:size]):
			fault, suspect = "a batch does not match its CRC", size
		}
		if fault != "" && seg.end >= known.End && hasBlankSector(data, seg.whole, seg.whole+suspect) {
			return seg, nil
		} else if fault != "" {
			return fail("%s", fault)
		}
		if seg.whole, seg.end = seg.whole+size, batchEnd(rest); seg.end <= known.End {
			seg.synced = seg.whole
		}
	}
	return seg, nil
}

// hasBlankSector reports whether a sector that overlaps data[from:to] holds only
// zeros from there on, as one does that a power cut kept from being written.
func hasBlankSector(data []byte, from, to int) bool {
	for from < min(to, len(data)) {
		next := min(from-from%sectorBytes+sectorBytes, len(data))
		if len(bytes.TrimLeft(data[from:next], "\x00")) == 0 {
			return true
		}
		from = next
	}
	return false
}

// holdsWholeBatch tells a damaged length from a cut-off write: it looks for a
// place where the CRC fits and the file ends or the next batch begins.
func holdsWholeBatch(data []byte) bool {
	want := binary.BigEndian.Uint32(data[batchCRCAt:])
	next := binary.BigEndian.AppendUint64(nil, uint64(batchEnd(data)))
	crc, summed := uint32(0), batchAttributesAt
	for end := batchHeaderBytes; end <= len(data); end++ {
		if bytes.HasPrefix(next, data[end:min(end+len(next), len(data))]) {
			crc, summed = crc32.Update(crc, castagnoli, data[summed:end]), end
			if crc == want {
				return true
			}
		}
	}
	return false
}

// checkGroupLog checks kfake's log of committed offsets, and returns the length
// of its whole entries. Each is a length and a CRC, then a version and JSON.
func checkGroupLog(path string) (whole int, _ error) {
	const prefixBytes, versionBytes = 8, 2
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, ignoreMissing(err)
	}
	for rest := data; len(rest) >= prefixBytes+versionBytes; rest = data[whole:] {
		size := prefixBytes + int(binary.LittleEndian.Uint32(rest))
		if size > len(rest) {
			err := json.NewDecoder(bytes.NewReader(rest[prefixBytes+versionBytes:])).Decode(new(json.RawMessage))
			if _, malformed := errors.AsType[*json.SyntaxError](err); err == nil || malformed && !hasBlankSector(data, whole, len(data)) {
				return 0, &damage{path, whole, "an entry's length is wrong"}
			}
			break
		}
		if size < prefixBytes+versionBytes || crc32.Checksum(rest[prefixBytes:size], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
			if hasBlankSector(data, whole, whole+size) {
				break
			}
			return 0, &damage{path, whole, "an entry does not match its CRC"}
		}
		whole += size
	}
	return whole, nil
}
