// Package admit is the one step that both doors go through. It checks an event, does whatever
// needs the raw text, masks its secrets and picks its partition.
package admit

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/guardrails/secrets"
)

// maxMaskedBytes caps an event's text once it is masked, since a marker can be longer than its secret.
const maxMaskedBytes = 2 * events.MaxCommandBytes

// An Admitter is safe for concurrent use.
type Admitter struct {
	// Key keys the hashes of raw text, so that the log gives no way to test a guess.
	Key []byte
	// Vault opens the secrets in the policy.
	Vault cipher.AEAD
	// Now times custom patterns. What comes of that is recorded in the input.
	Now func() time.Time
	// Writers, if set, has the schemas that have been fetched from an outside registry. Every schema id is then that registry's.
	Writers func(id int) (*events.Writer, error)

	hashers  sync.Pool
	opened   sync.Map // a resource's version → its secrets
	overruns sync.Map // a resource's version → the limiter of its patterns' overruns
}

// Mask returns text with its secrets replaced.
func (a *Admitter) Mask(text string) string {
	masked, _ := secrets.Mask(text, a.Key)
	return masked
}

// maskAll masks texts in place, and returns the kinds of secret that they held.
func (a *Admitter) maskAll(texts ...*string) (all []string) {
	for _, text := range texts {
		if *text != "" {
			var kinds []string
			*text, kinds = secrets.Mask(*text, a.Key)
			all = append(all, kinds...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Open returns a resource's secrets, which the caller must not change.
func Open[T any](a *Admitter, entry *control.Entry) (*T, error) {
	if known, ok := a.opened.Load(entry.Version); ok {
		return known.(*T), nil
	}
	secrets := new(T)
	text, err := a.Vault.Open(nil, nil, entry.Secret, control.SecretLabel(entry.Tenant, entry.ID))
	if err != nil || json.Unmarshal(text, secrets) != nil {
		return nil, events.Reject(events.CodeInternal, "the secrets of %s %s do not open under this master key", entry.Kind.Name, entry.ID)
	}
	a.opened.Store(entry.Version, secrets)
	return secrets, nil
}

type hasher struct {
	mac     hash.Hash
	scratch []byte
}

func (a *Admitter) hash(texts ...string) (sum [sha256.Size]byte) {
	h, _ := a.hashers.Get().(*hasher)
	if h == nil {
		h = &hasher{mac: hmac.New(sha256.New, a.Key)}
	}
	defer a.hashers.Put(h)
	data := h.scratch[:0]
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	h.mac.Reset()
	h.mac.Write(data)
	h.scratch = h.mac.Sum(data[:0])
	return [sha256.Size]byte(h.scratch)
}

func (a *Admitter) shortHash(texts ...string) int64 {
	sum := a.hash(texts...)
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// ActionPartition keeps all of an agent's sessions together, since the gravest patterns look across them.
func ActionPartition(in *events.ActionInput, partitions int32) int32 {
	if in.Step != nil {
		return CasePartition(in.Step.ID, partitions)
	}
	return Partition(in.Stamp.Tenant, in.Agent, partitions)
}

// MessagePartition keeps a channel's messages together, and so in order.
func MessagePartition(in *events.MessageInput, partitions int32) int32 {
	if in.Judgement != nil {
		return CasePartition(in.Judges, partitions)
	}
	return Partition(in.Stamp.Tenant, in.Channel, partitions)
}

// DeliveryPartition keeps a webhook's queue together.
func DeliveryPartition(in *events.DeliveryInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, in.Webhook, partitions)
}

// CallPartition keeps an agent's calls together, and so all its tasks.
func CallPartition(in *events.CallInput, partitions int32) int32 {
	return Partition(in.Stamp.Tenant, in.Agent, partitions)
}

// CasePartition returns the partition that an audit id names. An id that names none is simply not found in the first.
func CasePartition(id string, partitions int32) int32 {
	if partition, ok := events.PartitionOfID(id); ok && partition < partitions {
		return partition
	}
	return 0
}

// Partition places a tenant's agent or channel. Stored logs depend on it: it must never change.
func Partition(tenant, name string, partitions int32) int32 {
	h := fnv.New64a()
	h.Write([]byte(tenant))
	h.Write([]byte{0})
	h.Write([]byte(name))
	// The multiplication spreads names that differ only in their last character.
	return int32((h.Sum64() * 0x9e3779b97f4a7c15 >> 32) * uint64(partitions) >> 32)
}
