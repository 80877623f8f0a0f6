package stream

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
)

func fedFollowing(t *testing.T, login *client.Kafka) {
	n := newNode(t, login, 1)
	job, topic := "follow."+n.processor.Name, n.processor.VerdictTopic()
	handled := make(chan Record[verdict], 100)
	n.own(func(error) {})
	n.start(func(ctx context.Context) error {
		return Follow(ctx, n.Log, n.processor.Stream, Follower[verdict]{Job: job, Open: func(context.Context, int32, *Position) (Handler[verdict], error) {
			return Handler[verdict]{func(_ context.Context, records []Record[verdict]) error {
				for _, record := range records {
					handled <- record
				}
				return nil
			}, func(context.Context) error { return nil }}, nil
		}})
	})
	var shared []bool
	for i := range 30 {
		answer, record := n.ask("a", strconv.Itoa(i)), <-handled
		if record.Verdict.Input.Command != strconv.Itoa(i) {
			t.Fatalf("record %d is %+v", i, record.Verdict)
		}
		shared = append(shared, record.Verdict == answer)
		if i%10 == 5 { // a duplicate, which an idle owner does not read
			n.put(&kgo.Record{Topic: topic, Key: record.Hash[:], Value: record.Value})
			testenv.Must(t, n.Await(n.ctx, job, topic))
		}
	}
	if len(handled) > 0 || !slices.Contains(shared, true) {
		t.Errorf("%d records came twice; those from the owner's memory: %v", len(handled), shared)
	}
}
