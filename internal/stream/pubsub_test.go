package stream

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/tests"

	"example.com/sluice/internal/testenv"
)

// topicMaker is how the suite makes its topics.
type topicMaker struct {
	*PubSub
	t *testing.T
}

func (m topicMaker) SubscribeInitialize(topic string) error {
	_, err := m.log.ensure(m.t.Context(), outbound, 1, topic)
	return err
}

func TestPubSubConformsToWatermill(t *testing.T) {
	login := testenv.EmbeddedBroker(t)
	inGroup := func(t *testing.T, group string) (message.Publisher, message.Subscriber) {
		log, err := Open(Config{Client: login.Options(), Node: rand.Text(), SessionTimeout: 3 * time.Second, Logger: testenv.Logger(t)})
		testenv.Must(t, err)
		t.Cleanup(log.Close)
		publisher, err := NewPubSub(log, group)
		testenv.Must(t, err)
		subscriber, err := NewPubSub(log, group)
		testenv.Must(t, err)
		return publisher, topicMaker{subscriber, t}
	}
	features := tests.Features{ConsumerGroups: true, Persistent: true, ForceShort: true}
	tests.TestPubSub(t, features, func(t *testing.T) (message.Publisher, message.Subscriber) { return inGroup(t, "test") }, inGroup)
}
