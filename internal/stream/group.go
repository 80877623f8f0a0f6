package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// GroupPrefix starts the names of Sluice's own consumer groups.
const GroupPrefix = "_sluice."

// A job commits at most this often, unless it has moved commitStride records on.
// No promise rests on a commit: an old one only means that records are read again.
const (
	commitInterval = 500 * time.Millisecond
	commitStride   = 2048
)

// parting bounds each thing that is still worth trying on the way out.
const parting = 2 * time.Second

type place struct {
	topic     string
	partition int32
}

type progress struct {
	offset int64
	note   string
}

// A member is this node's place in one job's consumer group.
type member struct {
	log    *Log
	job    string
	client *kgo.Client

	mu            sync.Mutex
	unsaved       map[place]progress
	saved         map[place]int64
	moved, leaped chan struct{}
}

func (l *Log) newMember(job string) *member {
	return &member{
		log: l, job: job, unsaved: map[place]progress{}, saved: map[place]int64{},
		moved: make(chan struct{}, 1), leaped: make(chan struct{}, 1),
	}
}

func (m *member) group() string { return m.log.config.Prefix.Add(GroupPrefix + m.job) }

func (m *member) join(options ...kgo.Opt) (err error) {
	timeout := m.log.config.SessionTimeout
	m.client, err = m.log.client(append(options,
		kgo.ConsumerGroup(m.group()), kgo.InstanceID(m.log.config.Node), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(timeout), kgo.HeartbeatInterval(timeout/10), kgo.RebalanceTimeout(3*timeout),
	)...)
	return err
}

// leave hands the partitions on at once, which a member with a name does not do by closing.
func (m *member) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	_ = m.commit(ctx, m.client)
	_ = m.client.LeaveGroupContext(ctx)
	_, _ = m.log.admin.LeaveGroup(ctx, kadm.LeaveGroup(m.group()).InstanceIDs(m.log.config.Node))
	m.client.Close()
}

// save notes how far the job has come. It does not wait for the commit.
func (m *member) save(at place, done progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsaved[at] = done
	signal(m.moved)
	if done.offset-m.saved[at] >= commitStride {
		signal(m.leaped)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *member) keepCommitting(ctx context.Context) {
	for {
		select {
		case <-m.moved:
		case <-ctx.Done():
			return
		}
		if err := m.commit(ctx, m.client); err != nil {
			m.log.logger.Debug("commit failed", "job", m.job, "error", err) // usual during a rebalance
			signal(m.moved)
		}
		m.log.linger(ctx, m.job, commitInterval, m.leaped)
	}
}

func (m *member) commit(ctx context.Context, client *kgo.Client) error {
	m.mu.Lock()
	batch := maps.Clone(m.unsaved)
	m.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID = m.group(), &m.log.config.Node
	request.MemberID, request.Generation = client.GroupMetadata()
	for at, done := range batch {
		if note, ok := m.log.widths.Load(at.topic); ok && done.note == "" {
			done.note = note.(string)
		}
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset, partition.Metadata = at.partition, done.offset, &done.note
		topic := kmsg.NewOffsetCommitRequestTopic()
		topic.Topic, topic.Partitions = m.log.config.Prefix.Add(at.topic), []kmsg.OffsetCommitRequestTopicPartition{partition}
		request.Topics = append(request.Topics, topic)
	}
	// The member's own connection may be held by a join.
	response, err := request.RequestWith(ctx, m.log.bulk)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for at, done := range batch {
		if err == nil && m.unsaved[at] == done {
			delete(m.unsaved, at)
		}
		m.saved[at] = done.offset
	}
	return err
}

// handOver commits, and drops whatever could not be committed, as partitions go to another node.
func (m *member) handOver(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	ctx, cancel := context.WithTimeout(ctx, parting)
	defer cancel()
	_ = m.commit(ctx, client)
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, numbers := range partitions {
		for _, partition := range numbers {
			delete(m.unsaved, place{m.log.config.Prefix.Strip(topic), partition})
		}
	}
}

func (l *Log) commits(ctx context.Context, job string) (kadm.OffsetResponses, error) {
	responses, err := l.admin.FetchOffsets(ctx, GroupPrefix+job)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	if err = cmp.Or(err, responses.Error()); err != nil {
		return nil, fmt.Errorf("read the progress of %s: %w", job, err)
	}
	return responses, nil
}

// committed returns how far a job is known to have come. A partition that it has not begun is at 0.
func (l *Log) committed(ctx context.Context, job string) (offsets, error) {
	responses, err := l.commits(ctx, job)
	result := offsets{}
	responses.Each(func(r kadm.OffsetResponse) { result.set(r.Topic, r.Partition, max(r.At, 0)) })
	return result, err
}
