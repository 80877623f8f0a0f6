// Package stream reads, writes and runs processors on Kafka.
//
// It needs no transactions. Each verdict names the hash of the one before it, and every
// reader accepts a record only if it names the last accepted one: see Reader.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/panics"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
)

// Config says how to reach the log.
type Config struct {
	// Client holds the seed brokers, and any TLS and SASL settings.
	Client []kgo.Opt
	Prefix events.Prefix
	// Registry is set if the schema ids on in and out topics are not Sluice's own.
	Registry *client.Registry
	// ReplicationFactor is that of new topics, and the least of others. The default is 3, or as many as there are brokers.
	ReplicationFactor int16
	// NoCreate keeps Sluice from creating topics, even if its login may.
	NoCreate bool
	// Node names this process in consumer groups. A node that comes back under the same name
	// gets its partitions at once, without waiting for its old session to expire.
	Node           string
	SessionTimeout time.Duration
	Logger         *slog.Logger
	// AwaitRecords is set if the broker can tell when a topic first has a record. Each job then starts only once it has work.
	AwaitRecords func(ctx context.Context, match func(topic string) bool) bool
	// Full is set if the broker can tell that it has no room for records. Callers are then refused at once.
	Full func() error
}

// DefaultSessionTimeout is how long a silent node keeps its partitions.
const DefaultSessionTimeout = 10 * time.Second

// A Log is a connection to the brokers. It is safe for concurrent use.
type Log struct {
	config Config
	logger *slog.Logger
	admin  *admin
	// A caller waits on what urgent writes, so it does not queue behind what bulk does.
	urgent, bulk *producer
	// archive is set in place of the clients, for a log that is read from a file.
	archive *archive

	feeds, echoes sync.Map // by place
	widths        sync.Map // work topic → the note on its commits
	// trusted is the public key under which a trim must be signed, and notes has by place the last that was found.
	trusted atomic.Value
	notes   sync.Map

	setbacks setbacks

	mu      sync.Mutex
	faults  map[string]error
	hurried map[string]chan struct{} // by job: closed and dropped when someone waits for it
}

// Open prepares a connection. It does not wait for the brokers.
func Open(config Config) (*Log, error) {
	config.SessionTimeout = cmp.Or(config.SessionTimeout, DefaultSessionTimeout)
	l := &Log{config: config, logger: cmp.Or(config.Logger, slog.Default()), faults: map[string]error{}, hurried: map[string]chan struct{}{}}
	urgent, err := l.newProducer()
	if err != nil {
		return nil, err
	}
	bulk, err := l.newProducer()
	if err != nil {
		urgent.Close()
		return nil, err
	}
	l.urgent, l.bulk, l.admin = urgent, bulk, &admin{kadm.NewClient(urgent.Client), config.Prefix}
	return l, nil
}

func (l *Log) client(options ...kgo.Opt) (*kgo.Client, error) {
	common := []kgo.Opt{kgo.ClientID("sluice"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(100 * time.Millisecond)}
	return kgo.NewClient(slices.Concat(l.config.Client, common, options)...)
}

// Close ends the connection, and fails any write in progress.
func (l *Log) Close() {
	if l.archive == nil {
		l.urgent.Close()
		l.bulk.Close()
	}
}

// bounds returns a partition's first offset, and the offset that its next record will get.
func (l *Log) bounds(ctx context.Context, topic string, partition int32) (start, end int64, err error) {
	starts, err := l.starts(ctx, topic)
	if err != nil {
		return 0, 0, err
	}
	ends, err := l.Ends(ctx, topic)
	if err != nil {
		return 0, 0, err
	}
	last, ok := ends[partition]
	if !ok {
		return 0, 0, fmt.Errorf("%s has no partition %d", topic, partition)
	}
	return starts[topic][partition], last, nil
}

// Ends returns the offset that each partition of a topic will give its next record.
func (l *Log) Ends(ctx context.Context, topic string) (map[int32]int64, error) {
	if l.archive != nil {
		return l.archive.ends(topic), nil
	}
	ends, err := listed(l.admin.ListEndOffsets(ctx, topic))
	return ends[topic], err
}

// offsets are by topic and partition.
type offsets map[string]map[int32]int64

func (o offsets) set(topic string, partition int32, offset int64) {
	if o[topic] == nil {
		o[topic] = map[int32]int64{}
	}
	o[topic][partition] = offset
}

func listed(list kadm.ListedOffsets, err error) (offsets, error) {
	if err = cmp.Or(err, list.Error()); err != nil {
		return nil, fmt.Errorf("list offsets: %w", err)
	}
	result := offsets{}
	list.Each(func(o kadm.ListedOffset) { result.set(o.Topic, o.Partition, o.Offset) })
	return result, nil
}

// ErrDamaged is wrapped by errors that trying again can't mend: the log is not what was written.
var ErrDamaged = errors.New("the log is damaged")

var errStarting = errors.New("starting")

// Ready returns nil if this node's processors can give verdicts, or else what is in the way.
func (l *Log) Ready() error {
	if err := l.full(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var worst error
	for name, fault := range l.faults {
		if worst == nil || errors.Is(fault, ErrDamaged) {
			worst = fmt.Errorf("%s: %w", name, fault)
		}
	}
	return worst
}

func (l *Log) full() error {
	if l.config.Full == nil {
		return nil
	}
	return l.config.Full()
}

func (l *Log) setFault(name string, fault error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fault == nil {
		delete(l.faults, name)
	} else {
		l.faults[name] = fault
	}
}

const (
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// keepRunning calls run again after each failure, until it succeeds, ctx ends or the log proves damaged.
func (l *Log) keepRunning(ctx context.Context, name string, run func() error) error {
	backoff, lastLogged := firstBackoff, ""
	for {
		started := time.Now()
		var err error
		if panicked := panics.Try(func() { err = run() }); panicked != nil {
			err = panicked.AsError()
		}
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		l.setbacks.note(name, err)
		if errors.Is(err, ErrDamaged) {
			l.logger.Error("halted", "job", name, "error", err)
			return err
		}
		if time.Since(started) > 10*maxBackoff {
			backoff, lastLogged = firstBackoff, ""
		}
		if err.Error() != lastLogged {
			lastLogged = err.Error()
			l.logger.Warn("will try again", "job", name, "error", err)
		}
		if err := pause(ctx, backoff); err != nil {
			return err
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

func pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withGrace returns a context that ends a moment after ctx does.
func withGrace(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(parting, cancel) })
	return longer, func() { stop(); cancel() }
}

// hurry makes a job on this node write and commit what it holds, without waiting for a fuller batch.
func (l *Log) hurry(job string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if hurried := l.hurried[job]; hurried != nil {
		close(hurried)
		delete(l.hurried, job)
	}
}

// linger is pause, cut short by hurry or by a signal.
func (l *Log) linger(ctx context.Context, job string, d time.Duration, signal chan struct{}) {
	if d <= 0 {
		return
	}
	l.mu.Lock()
	if l.hurried[job] == nil {
		l.hurried[job] = make(chan struct{})
	}
	hurried := l.hurried[job]
	l.mu.Unlock()
	select {
	case <-time.After(d):
	case <-hurried:
	case <-signal:
	case <-ctx.Done():
	}
}

// Now is the time as events carry it.
func Now() time.Time { return time.UnixMilli(time.Now().UnixMilli()).UTC() }
