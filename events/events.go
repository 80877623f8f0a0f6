// Package events holds Sluice's event types, their Avro codec and the names of their topics.
package events

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// The verdicts.
const (
	Allow  = "allow"
	Review = "review"
	Block  = "block"
)

// Gravity orders verdicts. Anything that is not allow or review counts as a block.
func Gravity(verdict string) int {
	switch verdict {
	case Allow:
		return 0
	case Review:
		return 1
	}
	return 2
}

// Allowed reports whether the agent may go on. No decision means no.
func (d *Decision) Allowed() bool { return d != nil && d.Verdict == Allow }

// Ruling returns the objection that settled the verdict, or the zero value if it is allow.
func (d *Decision) Ruling() Objection {
	if d.Allowed() || len(d.Objections) == 0 {
		return Objection{}
	}
	return d.Objections[0]
}

// The codes of a Rejection.
const (
	CodeMalformed     = "malformed"
	CodeUnknownSchema = "unknown_schema"
	CodeTooLarge      = "too_large"
	CodeInvalid       = "invalid"
	CodeUnknownTenant = "unknown_tenant"
	CodeNotFound      = "not_found"
	CodeConflict      = "conflict"
	CodeForbidden     = "forbidden"
	CodeLimit         = "limit"
	CodeInternal      = "internal"
)

// Reject returns a Rejection, which is also an error.
func Reject(code, format string, args ...any) *Rejection {
	return &Rejection{Code: code, Cause: fmt.Sprintf(format, args...)}
}

func (r *Rejection) Error() string { return r.Cause }

// RecordID returns an id such as evt_01000300000000002a1f0c9e47. After the prefix come the
// stream, the partition and the sequence number, which locate the record, and a salt that keeps
// two installations' ids apart.
func RecordID(prefix string, stream byte, partition int, seq int64, salt uint32) string {
	var raw [13]byte
	binary.BigEndian.PutUint64(raw[1:], uint64(partition)<<48|uint64(seq))
	binary.BigEndian.PutUint32(raw[9:], salt)
	raw[0] = stream
	var text [32]byte
	return string(hex.AppendEncode(append(text[:0], prefix...), raw[:]))
}

// PartitionOfID returns the partition encoded in a RecordID.
func PartitionOfID(id string) (partition int32, ok bool) {
	_, digits, _ := strings.Cut(id, "_")
	if len(digits) != 26 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits[2:6], 16, 16)
	return int32(n), err == nil
}
