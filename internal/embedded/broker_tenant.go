package embedded

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// What one login other than the admin can make the broker hold in memory.
const (
	maxTenantConnections = 256
	maxTenantProduces    = 2 // produce requests in memory at once
	maxTenantProducers   = 1 << 16
	maxTenantGroups      = 256
	maxTenantFetchBytes  = 1 << 20
	maxTenantFetchWaitMs = 30_000
	maxGroupMembers      = 32
	maxGroupProtocols    = 16
	maxCommitMetadata    = 512 // one offset fetch can ask for it thousands of times
)

// tenant is what all the connections of one login share.
type tenant struct {
	name        string
	connections chan struct{}
	produces    chan struct{}

	mu        sync.Mutex
	producers map[int64]bool
	groups    map[string]map[string]bool // kfake keeps every protocol name a group has seen
}

type tenants struct{ byName sync.Map }

func (ts *tenants) get(name string) *tenant {
	t, _ := ts.byName.LoadOrStore(name, &tenant{
		name:        name,
		connections: make(chan struct{}, maxTenantConnections),
		produces:    make(chan struct{}, maxTenantProduces),
		producers:   map[int64]bool{},
		groups:      map[string]map[string]bool{},
	})
	return t.(*tenant)
}

// forgetGroups stops counting the groups that are gone.
func (ts *tenants) forgetGroups(gone func(group string) bool) {
	for _, value := range ts.byName.Range {
		t := value.(*tenant)
		t.mu.Lock()
		maps.DeleteFunc(t.groups, func(group string, _ map[string]bool) bool { return gone(group) })
		t.mu.Unlock()
	}
}

// confine holds a request within the tenant's limits, or refuses it.
func (t *tenant) confine(req *request) error {
	switch m := req.message.(type) {
	case *kmsg.FetchRequest:
		// Fetch sessions have no owner and ids that count up, so one
		// client could end or edit another's. Clients manage without.
		m.SessionID, m.SessionEpoch = 0, -1
		m.MaxBytes = min(m.MaxBytes, maxTenantFetchBytes)
		m.MaxWaitMillis = min(m.MaxWaitMillis, maxTenantFetchWaitMs)
		for _, topic := range m.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].PartitionMaxBytes = min(p.PartitionMaxBytes, maxTenantFetchBytes)
			}
		}
		req.encode()
	case *kmsg.JoinGroupRequest:
		return t.useGroup(m.Group, m.Protocols)
	case *kmsg.OffsetCommitRequest:
		for _, topic := range m.Topics {
			for _, p := range topic.Partitions {
				if p.Metadata != nil && len(*p.Metadata) > maxCommitMetadata {
					return refuse("more than %d bytes of metadata with an offset", maxCommitMetadata)
				}
			}
		}
		return t.useGroup(m.Group, nil)
	}
	return nil
}

func (t *tenant) useGroup(group string, protocols []kmsg.JoinGroupRequestProtocol) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.groups[group] == nil {
		if len(t.groups) == maxTenantGroups {
			return refuse("more than %d consumer groups", maxTenantGroups)
		}
		t.groups[group] = map[string]bool{}
	}
	seen := t.groups[group]
	for _, p := range protocols {
		if !seen[p.Name] && len(seen) == maxGroupProtocols {
			return refuse("more than %d protocols in a group", maxGroupProtocols)
		}
		seen[p.Name] = true
	}
	return nil
}

// producerID moves a producer id into a space of the tenant's own. Ids are
// visible in fetched batches, and whoever uses one with a higher epoch fences
// its owner on every topic. Past the limit it returns -1, no id: the batch is
// stored, but a retry of it is not recognised.
func (t *tenant) producerID(id int64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id < 0 || !t.producers[id] && len(t.producers) == maxTenantProducers {
		return -1
	}
	t.producers[id] = true
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(t.name), uint64(id)))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}
