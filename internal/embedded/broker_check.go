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

const indexEntryBytes = 15 // kfake appends one to a segment's .idx after each batch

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
// a write that a crash cut short.
type segment struct {
	base              int64
	live, whole, size int
	batches           int   // all the whole ones
	end               int64 // the offset after the last of them
}

func indexPath(segmentPath string) string { return strings.TrimSuffix(segmentPath, ".dat") + ".idx" }

// check reads a whole partition, and returns its segments and its end offset.
func (p partition) check(known bounds) (_ []segment, end int64, _ error) {
	bases, err := p.segments()
	if err != nil {
		return nil, 0, err
	}
	var segments []segment
	end = known.Start
	where, at := p.dir, 0
	for i, base := range bases {
		path := p.segmentPath(base)
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, 0, err
		}
		seg, fault := checkSegment(data, base, known.Start, end)
		if fault == nil && seg.whole < seg.size && i < len(bases)-1 {
			fault = &damage{at: seg.whole, what: "a batch is cut off, yet another segment follows"}
		}
		// A power cut can save the last batch's entry without the batch.
		if index, err := os.Stat(indexPath(path)); fault == nil && err == nil && index.Size()/indexEntryBytes > int64(seg.batches)+1 {
			fault = &damage{at: seg.whole, what: "the segment has fewer batches than its index"}
		}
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

// checkSegment checks a file of a partition that begins at offset start, and
// whose earlier files, if any, reach offset reached.
func checkSegment(data []byte, base, start, reached int64) (segment, *damage) {
	seg := segment{base: base, size: len(data), end: base}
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
		switch {
		case first != seg.end && !shortened:
			return fail("a batch has offset %d, not %d", first, seg.end)
		case size < batchHeaderBytes || binary.BigEndian.Uint32(rest[batchEpochAt:]) != 0 || rest[batchMagicAt] != batchMagic:
			return fail("a batch's header is malformed")
		case size > len(rest) && holdsWholeBatch(rest):
			return fail("a batch's length is wrong")
		case size > len(rest):
			return seg, nil
		case batchEnd(rest) <= start:
			seg.live += size // its records may have been scrubbed
		case !matchesCRC(rest[:size]):
			return fail("a batch does not match its CRC")
		}
		seg.whole, seg.batches, seg.end = seg.whole+size, seg.batches+1, batchEnd(rest)
	}
	return seg, nil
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
			if _, malformed := errors.AsType[*json.SyntaxError](err); err == nil || malformed {
				return 0, &damage{path, whole, "an entry's length is wrong"}
			}
			break
		}
		if size < prefixBytes+versionBytes || crc32.Checksum(rest[prefixBytes:size], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
			return 0, &damage{path, whole, "an entry does not match its CRC"}
		}
		whole += size
	}
	return whole, nil
}
