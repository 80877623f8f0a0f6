// Package admit is the one step that both doors go through: it checks an event, masks its secrets and picks its partition.
package admit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/guardrails/secrets"
)

// maxMaskedBytes caps a command once it is masked, since a marker can be longer than its secret.
const maxMaskedBytes = 2 * events.MaxCommandBytes

// An Admitter is safe for concurrent use.
type Admitter struct {
	key     []byte
	hashers sync.Pool
}

type hasher struct {
	mac     hash.Hash
	scratch []byte
}

// New returns an Admitter whose hashes of raw text are made under key, so that the log gives no way to test a guess.
func New(key []byte) *Admitter {
	a := &Admitter{key: key}
	a.hashers.New = func() any { return &hasher{mac: hmac.New(sha256.New, key)} }
	return a
}

// Mask returns text with its secrets replaced.
func (a *Admitter) Mask(text string) string {
	masked, _ := secrets.Mask(text, a.key)
	return masked
}

// Action admits an action that arrived with a stamp. Errors are *events.Rejection.
func (a *Admitter) Action(policy control.Policy, stamp events.Stamp, action *events.Action) (*events.ActionInput, error) {
	if err := action.Check(); err != nil {
		return nil, err
	}
	in := &events.ActionInput{
		Stamp: stamp, Agent: agentOf(policy, &stamp, action), Session: events.Value(action.Session), Command: action.Command,
		Cwd: events.Value(action.Cwd), Tool: events.Value(action.Tool), Context: events.Value(action.Context),
		History: events.Value(policy.Tenant(stamp.Tenant)).History,
	}
	in.Stamp.EventID = events.Value(action.EventID)
	if action.OccurredAt != nil {
		in.OccurredAt = new(time.UnixMilli(action.OccurredAt.UnixMilli()).UTC())
	}
	texts := []*string{&in.Command, &in.Context, &in.Agent, &in.Session, &in.Cwd, &in.Tool, &in.Stamp.EventID}
	in.BodyHash = a.hash(events.Value(in.OccurredAt).UnixMilli(), texts)
	for _, text := range texts {
		var kinds []string
		*text, kinds = secrets.Mask(*text, a.key)
		in.Secrets = append(in.Secrets, kinds...)
	}
	slices.Sort(in.Secrets)
	in.Secrets = slices.Compact(in.Secrets)
	if len(in.Command)+len(in.Context) > maxMaskedBytes {
		return nil, events.Reject(events.CodeTooLarge, "with their secrets masked, the command and context are over %d bytes", maxMaskedBytes)
	}
	return in, nil
}

func (a *Admitter) hash(number int64, texts []*string) int64 {
	h := a.hashers.Get().(*hasher)
	defer a.hashers.Put(h)
	data := binary.AppendVarint(h.scratch[:0], number)
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(*text))), *text...)
	}
	h.mac.Reset()
	h.mac.Write(data)
	h.scratch = h.mac.Sum(data[:0])
	return int64(binary.BigEndian.Uint64(h.scratch))
}

// Anonymous is the agent of an event that names none and came with no key.
const Anonymous = "anonymous"

// agentOf returns whose windows an action belongs to. A bound key comes first, so that its agent can't dodge them.
func agentOf(policy control.Policy, stamp *events.Stamp, action *events.Action) string {
	if stamp.KeyID != "" {
		if key := policy.Get(control.Keys, stamp.Tenant, stamp.KeyID); key != nil && key.Key.Agent != "" {
			return key.Key.Agent
		}
	}
	if agent := events.Value(action.Agent); agent != "" {
		return agent
	}
	if agent := agentInContext(events.Value(action.Context)); agent != "" && len(agent) <= events.MaxNameBytes {
		return agent
	}
	if stamp.KeyID != "" {
		return stamp.KeyID
	}
	return Anonymous
}

func agentInContext(context string) string {
	if strings.HasPrefix(context, "{") {
		var object struct{ Agent string }
		_ = events.UnmarshalJSON([]byte(context), &object) // a context need not name an agent
		return object.Agent
	}
	parts := strings.SplitN(context, ":", 3)
	return strings.Join(slices.DeleteFunc(parts[:min(2, len(parts))], isTier), ":")
}

func isTier(part string) bool {
	number, ok := strings.CutPrefix(part, "tier-")
	return ok && number != "" && strings.Trim(number, "0123456789") == ""
}

// Partition keeps all of an agent's sessions together, since the gravest patterns look across them.
// Stored logs depend on this placement: it must never change.
func Partition(in *events.ActionInput, partitions int32) int32 {
	h := fnv.New64a()
	h.Write([]byte(in.Stamp.Tenant))
	h.Write([]byte{0})
	h.Write([]byte(in.Agent))
	// The multiplication spreads names that differ only in their last character.
	return int32((h.Sum64() * 0x9e3779b97f4a7c15 >> 32) * uint64(partitions) >> 32)
}
