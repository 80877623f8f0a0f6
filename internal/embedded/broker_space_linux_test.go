package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"
)

func init() {
	victims["broker and pid"] = func(dir string) (string, error) {
		addr, err := brokerVictim(dir)
		return fmt.Sprint(addr, " ", os.Getpid()), err
	}
}

func TestWritesThatFailAreNeitherAcknowledgedNorLeftTorn(t *testing.T) {
	var addr string
	var pid int
	dir, ctx := t.TempDir(), testContext(t)
	line, kill := startVictim(t, "broker and pid", dir)
	must(fmt.Sscan(line, &addr, &pid))
	provision(t, addr)
	limitFiles := func(bytes uint64) {
		check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}

	for _, as := range []Login{admin, acme} {
		client, topic := connect(t, addr, as), map[Login]string{admin: "out", acme: "in"}[as]
		id := must(kadm.NewClient(client).ListTopics(ctx, topic))[topic].ID
		produce := func(value string, sequence int32) error {
			record := kmsg.Record{Value: []byte(value)}
			record.Length = int32(len(record.AppendTo(nil)) - 1)
			batch := kmsg.RecordBatch{PartitionLeaderEpoch: -1, Magic: batchMagic, ProducerID: 7, FirstSequence: sequence, NumRecords: 1, Records: record.AppendTo(nil)}
			request := kmsg.NewPtrProduceRequest()
			request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, TopicID: id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: sealBatch(batch.AppendTo(nil))}}}}
			fresh := connect(t, addr, as, kgo.RequestRetries(0)) // a refusal ends its connection
			return kerr.ErrorForCode(must(request.RequestWith(ctx, fresh)).Topics[0].Partitions[0].ErrorCode)
		}
		check(t, produce("first", 0))
		limitFiles(100)
		for range 2 {
			wantError(t, produce("second", 1), kerr.KafkaStorageError.Message)
		}
		limitFiles(unix.RLIM_INFINITY)
		for range 2 {
			check(t, produce("second", 1))
		}
		wantLog(t, addr, topic, 0, "first", "second")
	}

	commit := func(at int64) {
		offsets := kadm.Offsets{}
		offsets.Add(kadm.Offset{Topic: "out", At: at, Metadata: strings.Repeat("x", 100)})
		check(t, kadm.NewClient(connect(t, addr, admin)).CommitAllOffsets(ctx, "group", offsets))
	}
	commit(0)
	limitFiles(uint64(must(os.Stat(filepath.Join(dir, "groups.log"))).Size()) + 20)
	commit(1)
	limitFiles(unix.RLIM_INFINITY)
	commit(2)
	kill()
	restarted := kadm.NewClient(connect(t, startBroker(t, dir).Addr(), admin))
	if at := must(restarted.FetchOffsets(ctx, "group"))["out"][0].At; at != 2 {
		t.Errorf("the committed offset is %d", at)
	}
}
