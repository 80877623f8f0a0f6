package embedded

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// place is a partition as a request or a reply names it: by its topic's name or id.
type place struct {
	topic     string
	topicID   [16]byte
	partition int32
}

// claim says that a partition holds the records before end. A reply is held
// back until its claims are true on the disk.
type claim struct {
	place
	end int64
}

func produceClaims(resp *kmsg.ProduceResponse) (claims []claim) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 { // a batch is synced whole
				claims = append(claims, claim{place{t.Topic, t.TopicID, p.Partition}, p.BaseOffset + 1})
			}
		}
	}
	return claims
}

func fetchClaims(resp *kmsg.FetchResponse) (claims []claim) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			claims = append(claims, claim{place{t.Topic, t.TopicID, p.Partition}, p.HighWatermark})
		}
	}
	return claims
}

// offsetClaims covers the other messages that hold offsets.
func (s *store) offsetClaims(message any) (claims []claim) {
	add := func(at place, end int64) { // end may lie past the log's
		if p, found := s.find(at); found && end > p.progress().durableEnd() {
			if info := s.cluster.PartitionInfo(p.topic.Name, p.number); info != nil {
				claims = append(claims, claim{at, min(end, info.HighWatermark)})
			}
		}
	}
	switch m := message.(type) {
	case *kmsg.ListOffsetsResponse:
		for _, t := range m.Topics {
			for _, p := range t.Partitions {
				add(place{topic: t.Topic, partition: p.Partition}, p.Offset+1) // a search by time names a record
			}
		}
	case *kmsg.OffsetForLeaderEpochResponse:
		for _, t := range m.Topics {
			for _, p := range t.Partitions {
				add(place{topic: t.Topic, partition: p.Partition}, p.EndOffset)
			}
		}
	case *kmsg.OffsetCommitRequest:
		for _, t := range m.Topics {
			for _, p := range t.Partitions {
				add(place{t.Topic, t.TopicID, p.Partition}, p.Offset)
			}
		}
	}
	return claims
}

// await returns once the claims are true on the disk. Partitions sync in parallel.
func (s *store) await(claims []claim) error {
	var (
		syncs sync.WaitGroup
		errs  = make([]error, len(claims))
	)
	for i, c := range claims {
		if c.end <= 0 {
			continue
		}
		p, found := s.find(c.place)
		if !found { // its creator has not been answered yet
			errs[i] = s.loadTopics()
			p, found = s.find(c.place)
		}
		switch {
		case !found:
			errs[i] = errors.Join(errs[i], errors.New("the topic has been deleted"))
		case c.end <= p.progress().durableEnd():
		case i == len(claims)-1:
			errs[i] = p.await(s.disk, c.end)
		default:
			syncs.Go(func() { errs[i] = p.await(s.disk, c.end) })
		}
	}
	syncs.Wait()
	return errors.Join(append(errs, s.disk.err())...)
}
