// Package events holds Sluice's event types, their Avro codec and the names of their topics.
package events

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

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
	CodePending       = "pending"
	CodeInternal      = "internal"
)

// Reject returns a Rejection, which is also an error.
func Reject(code, format string, args ...any) *Rejection {
	return &Rejection{Code: code, Cause: fmt.Sprintf(format, args...)}
}

// AsRejection returns the Rejection in err, or else a new one with a code.
func AsRejection(err error, code string) *Rejection {
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return rejection
	}
	return Reject(code, "%v", err)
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

// ParseID returns the parts of a RecordID that locate its record.
func ParseID(id string) (stream byte, partition int32, seq int64, ok bool) {
	_, digits, _ := strings.Cut(id, "_")
	raw, err := hex.DecodeString(digits)
	if err != nil || len(raw) != 13 || len(id) > 32 {
		return 0, 0, 0, false
	}
	place := binary.BigEndian.Uint64(raw[1:])
	return raw[0], int32(place >> 48), int64(place << 16 >> 16), true
}

// PartitionOfID returns the partition encoded in a RecordID.
func PartitionOfID(id string) (partition int32, ok bool) {
	_, partition, _, ok = ParseID(id)
	return partition, ok
}

// TaskID returns the id of the task that an evaluation's audit id belongs to.
func TaskID(auditID string) string { return "tsk_" + strings.TrimPrefix(auditID, "evt_") }

// CaseID is the inverse of TaskID. It leaves an audit id as it is.
func CaseID(id string) string {
	if digits, ok := strings.CutPrefix(id, "tsk_"); ok {
		return "evt_" + digits
	}
	return id
}
