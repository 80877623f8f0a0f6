package apachekafka

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestBrokerServesAGroupAndStops(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	server, err := Start(ctx, t.TempDir())
	if errors.Is(err, ErrUnavailable) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()

	client, err := kgo.NewClient(kgo.SeedBrokers(server.Addr()), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.ConsumeTopics("events"), kgo.ConsumerGroup("test"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, "events"); err != nil {
		t.Fatal(err)
	}
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "events", Value: []byte("hello")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	for {
		if records := client.PollFetches(ctx).Records(); len(records) == 1 && string(records[0].Value) == "hello" {
			break
		}
		if ctx.Err() != nil {
			t.Fatal("the record did not come back")
		}
	}

	client.LeaveGroup()
	server.Stop()
	if client.Ping(ctx) == nil {
		t.Error("the broker still answers")
	}
}

func TestMissingJavaIsUnavailable(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Start(t.Context(), t.TempDir()); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
}
