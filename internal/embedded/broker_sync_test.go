package embedded

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// testDisk notes each sync, and can hold or fail those of the topic "work".
type testDisk struct {
	hold    sync.RWMutex
	began   atomic.Int32
	failure atomic.Bool // of the next sync only, as in the kernel

	mu     sync.Mutex
	synced []string
}

func (d *testDisk) fsync(f *os.File) error {
	if strings.Contains(f.Name(), "work-0/") {
		d.began.Add(1)
		d.hold.RLock()
		defer d.hold.RUnlock()
		if d.failure.Swap(false) {
			return syscall.EIO
		}
	}
	d.mu.Lock()
	d.synced = append(d.synced, filepath.Base(f.Name()))
	d.mu.Unlock()
	return f.Sync()
}

func (d *testDisk) take() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	synced := d.synced
	d.synced = nil
	return synced
}

// holdSyncs returns what lets them go on.
func (d *testDisk) holdSyncs(t *testing.T) (release func()) {
	d.hold.Lock()
	release = sync.OnceFunc(d.hold.Unlock)
	t.Cleanup(release)
	return release
}

func startOnTestDisk(t *testing.T, cfg BrokerConfig) (*Broker, *testDisk) {
	d := &testDisk{}
	cfg.fsync = d.fsync
	b := must(StartBroker(cfg))
	t.Cleanup(b.Close)
	provision(t, b.Addr())
	return b, d
}

// startProduce sends one batch for each topic, and does not wait for the reply.
func (c rawConn) startProduce(topics ...string) kmsg.Request {
	m := &kmsg.ProduceRequest{Version: 9, Acks: -1}
	for _, topic := range topics {
		batch := testBatch{values: []string{"value"}, producer: -1, epoch: -1}.encode()
		m.Topics = append(m.Topics, kmsg.ProduceRequestTopic{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}})
	}
	must(c.Write(encodeRequest(m)))
	return m
}

func (b *Broker) written(topic string) int64 { return b.cluster.PartitionInfo(topic, 0).HighWatermark }

// revealing are requests whose replies tell of the first record of "work".
func revealing() []kmsg.Request {
	return []kmsg.Request{
		&kmsg.FetchRequest{Version: 4, ReplicaID: -1, MaxBytes: 1 << 20, SessionEpoch: -1, Topics: []kmsg.FetchRequestTopic{
			{Topic: "work", Partitions: []kmsg.FetchRequestTopicPartition{{PartitionMaxBytes: 1 << 20}}},
		}},
		&kmsg.ListOffsetsRequest{Version: 1, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: "work", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: -1}}},
		}},
		&kmsg.OffsetForLeaderEpochRequest{Version: 3, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: "work", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{}}},
		}},
		&kmsg.OffsetCommitRequest{Version: 2, Group: "sluice", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "work", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
		}},
	}
}

func TestNoReplyTellsOfARecordBeforeItsSync(t *testing.T) {
	for _, m := range revealing() {
		t.Run(kmsg.NameForKey(m.Key()), func(t *testing.T) {
			b, d := startOnTestDisk(t, brokerConfig(t.TempDir()))
			// Without acks nothing is synced for the producer's sake.
			batch := testBatch{values: []string{"value"}, producer: -1, epoch: -1}.encode()
			c := logInRaw(t, b, admin)
			must(c.Write(encodeRequest(&kmsg.ProduceRequest{Version: 9, Topics: []kmsg.ProduceRequestTopic{
				{Topic: "work", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
			}})))
			d.failure.Store(true)
			if resp, err := c.ask(m); err == nil || d.began.Load() != 1 {
				t.Errorf("after %d syncs, which failed, the broker answered %+v", d.began.Load(), resp)
			}
		})
	}
}

func TestWritersShareASyncAndOtherPartitionsDoNotWait(t *testing.T) {
	b, d := startOnTestDisk(t, brokerConfig(t.TempDir()))
	release := d.holdSyncs(t)
	c := logInRaw(t, b, admin)
	m := c.startProduce("work", "in")
	eventually(t, "the other partition of the request is synced", func() bool {
		p, _ := b.store.find(place{topic: "in"})
		return p.progress().durableEnd() == 1 && d.began.Load() == 1
	})
	for range 3 { // the last starts a segment
		c.startProduce("work")
	}
	c.startProduce("out")
	work, _ := b.store.find(place{topic: "work"})
	eventually(t, "all are waiting", func() bool {
		work.progress().mu.Lock()
		defer work.progress().mu.Unlock()
		return work.progress().wanted == 4 && b.written("out") == 1
	})
	wantLog(t, b.Addr(), "out", 0, "value")
	check(t, b.store.recordEnds())
	if end := b.store.bounds[work.key()].End; end != 0 || work.readMark() != 0 {
		t.Errorf("before any sync, the end is recorded as %d and marked as %d", end, work.readMark())
	}

	d.take()
	release()
	for i, want := range []int64{0, 1, 2, 3, 0} {
		if got := must(c.receive(m)).(*kmsg.ProduceResponse).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.BaseOffset != want {
			t.Errorf("reply %d is %+v, want offset %d", i, got, want)
		}
	}
	folders := []string{"work-0", "partitions", filepath.Base(b.store.dir)}
	if got, want := d.take(), slices.Concat([]string{"0.dat"}, folders, []string{"0.dat", "3.dat"}, folders); !slices.Equal(got, want) {
		t.Errorf("synced %v, want %v", got, want)
	}
}

func TestFailedSyncIsNeverRetriedIntoSuccess(t *testing.T) {
	var log bytes.Buffer
	cfg := brokerConfig(t.TempDir())
	cfg.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
	b, d := startOnTestDisk(t, cfg)
	client := connect(t, b.Addr(), admin)
	put(t, client, "work", "kept")
	check(t, kadm.NewClient(client).CommitAllOffsets(testContext(t), "ahead", kadm.Offsets{"work": {0: {Topic: "work", At: 99}}}))
	check(t, b.Err())

	d.failure.Store(true)
	for _, topic := range []string{"work", "work", "out"} {
		c := logInRaw(t, b, admin)
		c.startProduce(topic)
		c.wantHangUp(t, nil)
	}
	for _, m := range revealing() {
		logInRaw(t, b, admin).wantHangUp(t, encodeRequest(m))
	}
	wantError(t, b.Err(), "0.dat", "input/output error")
	b.Close()
	if strings.Count(log.String(), "refuses all requests") != 1 || d.began.Load() != 2 {
		t.Errorf("after %d syncs the log says: %s", d.began.Load(), &log)
	}

	// The page cache still has the record, so a start must sync it before serving it.
	d.failure.Store(true)
	cfg.fsync = d.fsync
	_, err := StartBroker(cfg)
	wantError(t, err, "failed to sync")
	wantLog(t, startBroker(t, cfg.Dir).Addr(), "work", 0, "kept", "value")
}

func TestTopicMadeAgainIsSyncedFromItsStart(t *testing.T) {
	b, d := startOnTestDisk(t, brokerConfig(t.TempDir()))
	client := connect(t, b.Addr(), admin)
	put(t, client, "work", numbered(4)...)
	must(kadm.NewClient(client).DeleteTopic(testContext(t), "work"))
	provision(t, b.Addr())
	d.take()
	if put(t, connect(t, b.Addr(), admin), "work", "new"); !slices.Contains(d.take(), "0.dat") {
		t.Error("the record was not synced")
	}
	b.Close()
	wantLog(t, startBroker(t, b.store.dir).Addr(), "work", 0, "new")
}
