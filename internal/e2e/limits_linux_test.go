package e2e

import (
	"bytes"
	"compress/gzip"
	wire "encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

const (
	// memoryRoom is what the server, and apart from it ClickHouse, may take beyond what they have when idle.
	memoryRoom = 512 << 20
	// vast is what oversized requests claim or inflate to.
	vast = 1 << 30
)

// memoryOf returns a line of a process's status, in bytes.
func memoryOf(t *testing.T, pid int, name string) (bytes uint64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testenv.Must(t, err)
	_, figure, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(figure, &bytes)
	testenv.Must(t, err)
	return bytes << 10
}

// capMemory has the kernel refuse the server more, and returns a check of both processes' peaks.
func capMemory(s *server) (check func()) {
	room := uint64(memoryRoom)
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		room *= 5 // for the detector's shadow of the heap
	} else {
		limit := memoryOf(s.t, s.Process.Pid, "VmData") + room
		testenv.Must(s.t, unix.Prlimit(s.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil))
	}
	engine := s.enginePID()
	server, clickHouse := memoryOf(s.t, s.Process.Pid, "VmHWM"), memoryOf(s.t, engine, "VmHWM")
	return func() {
		server, clickHouse = memoryOf(s.t, s.Process.Pid, "VmHWM")-server, memoryOf(s.t, engine, "VmHWM")-clickHouse
		if s.t.Logf("the server grew by %d MiB, and ClickHouse by %d", server>>20, clickHouse>>20); server > room || clickHouse > memoryRoom {
			s.t.Error("that is too much")
		}
	}
}

// A probe is bytes for a listener: a start, and then a part again and again until the listener has had enough.
type probe struct {
	name, addr, start, again string
	// want is in the answer. If it is empty, hanging up will do.
	want string
}

// send returns the answer's first part, which must come before all of a vast request has been taken.
func (p probe) send(pause time.Duration) error {
	conn, err := net.Dial("tcp", p.addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testenv.Patience / 2))
	sent := make(chan int, 1)
	go func() {
		total, err := io.WriteString(conn, p.start)
		for err == nil && p.again != "" && total < vast {
			time.Sleep(pause)
			var n int
			n, err = io.WriteString(conn, p.again)
			total += n
		}
		sent <- total
	}()
	var answer []byte
	for part := make([]byte, 4096); err == nil && (p.want == "" || !bytes.Contains(answer, []byte(p.want))); {
		var n int
		n, err = conn.Read(part)
		answer = append(answer, part[:n]...)
	}
	conn.Close()
	if total := <-sent; total > vast/8 || errors.Is(err, os.ErrDeadlineExceeded) || !bytes.Contains(answer, []byte(p.want)) {
		return fmt.Errorf("after %d bytes, want %q, got %.600q, %w", total, p.want, answer, err)
	}
	return nil
}

// gzipped inflates to start and then a vast run of one byte.
func gzipped(start string, fill byte) string {
	member := func(text []byte) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(text)
		_ = w.Close()
		return packed.String()
	}
	return member([]byte(start)) + strings.Repeat(member(bytes.Repeat([]byte{fill}, 1<<20)), vast>>20)
}

func chunked(part string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(part), part) }

func varint(n int) string { return string(wire.AppendUvarint(nil, uint64(n))) }

// schemaBombs are nested deeply, and double in size at each level when their references are expanded.
func schemaBombs() (deep, doubling string) {
	doubling = `{"type":"record","name":"R0","fields":[{"name":"a","type":"int"}]}`
	for i := 1; i < 60; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, doubling, i-1)
	}
	nested := strings.Repeat(`{"type":"array","items":`, 2500) + `"int"` + strings.Repeat("}", 2500)
	return `{"type":"record","name":"R","fields":[{"name":"a","type":` + nested + `}]}`, doubling
}

func probes(s *server, agentPath string) (quick, slow, slowBodies []probe) {
	sql := s.ClickHouse
	api, sqlHTTP := strings.TrimPrefix(s.URL, "http://"), strings.TrimPrefix(sql.HTTP, "http://")
	filler, nest := strings.Repeat("a", 64<<10), strings.Repeat("[", 500_000)
	head := func(path string, length int, more ...string) string {
		login := "Authorization: Bearer " + s.APIKey
		if strings.HasPrefix(path, "/?") {
			login = "X-ClickHouse-User: " + sql.Username + "\r\nX-ClickHouse-Key: " + sql.Password
		}
		size := fmt.Sprint("Content-Length: ", length)
		if length < 0 {
			size = "Transfer-Encoding: chunked"
		}
		return strings.Join(slices.Concat([]string{"POST " + path + " HTTP/1.1", "Host: sluice", "Content-Type: application/json", login, size}, more, []string{"", ""}), "\r\n")
	}
	post := func(path, body string, more ...string) string { return head(path, len(body), more...) + body }
	const zipped, subject = "Content-Encoding: gzip", "/registry/subjects/sluice.in.default.actions-value/versions"
	for name, path := range map[string]string{"API": "/v1/evaluate", "A2A": agentPath, "registry": subject} {
		quick = append(quick,
			probe{name + ": a vast body", api, head(path, vast), "", " 413 "},
			probe{name + ": a body without end", api, head(path, -1), chunked(filler), ""},
			probe{name + ": deep JSON", api, post(path, `{"context":{"a":`+nest), "", "HTTP/1.1 4"},
			probe{name + ": gzip", api, post(path, gzipped(`{"command":"`, 'a'), zipped), "", "HTTP/1.1 4"},
		)
		slowBodies = append(slowBodies, probe{name + ": a slow body", api, head(path, 1000), " ", ""})
	}
	deep, doubling := schemaBombs()
	quick = append(quick,
		probe{"API: a header without end", api, "GET /readyz HTTP/1.1\r\nX: ", filler, ""},
		probe{"registry: a deep schema", api, post(subject, object("schema", deep)), "", "HTTP/1.1 4"},
		probe{"registry: a doubling schema", api, post(subject, object("schema", doubling)), "", "HTTP/1.1 4"},
		probe{"Kafka: a vast frame", s.Kafka.Brokers[0], "\x40\x00\x00\x00\x00\x12", filler, ""},
		probe{"SQL: a header without end", sqlHTTP, "GET / HTTP/1.1\r\nX: ", filler, ""},
		probe{"SQL: headers without end", sqlHTTP, "GET / HTTP/1.1\r\n", "X: " + filler + "\r\n", ""},
		probe{"SQL: a vast query", sqlHTTP, head("/?", vast), "", " 413 "},
		probe{"SQL: a query without end", sqlHTTP, head("/?", -1), chunked(filler), ""},
		probe{"SQL: a vast table", sqlHTTP, strings.Replace(head("/?query=SELECT+1&t_structure=a+String", -1), "application/json", "multipart/form-data; boundary=b", 1) +
			chunked("--b\r\nContent-Disposition: form-data; name=\"t\"; filename=\"t\"\r\n\r\n"), chunked(filler + "\n"), ""},
		probe{"SQL: a deep query", sqlHTTP, post("/?", "SELECT "+nest[:100_000]), "", "Code: "},
		probe{"SQL: a deep query, with its limit lifted", sqlHTTP, post("/?max_parser_depth=0", "SELECT "+nest[:50_000]+strings.Repeat("]", 50_000)), "", "SETTING_CONSTRAINT_VIOLATION"},
		probe{"SQL: gzip", sqlHTTP, post("/?", gzipped("SELECT '", 'a'), zipped), "", " 415 "},
		probe{"SQL: its own compression", sqlHTTP, post("/?decompress=1", filler), "", " 415 "},
		probe{"native SQL: a vast greeting", sql.Native, "\x00" + varint(vast-1), filler, ""},
	)
	slow = []probe{
		{"API: slow headers", api, "GET /readyz HTTP/1.1\r\nX: ", "a", ""},
		{"Kafka: a slow login", s.Kafka.Brokers[0], "\x00\x00\x07\x00\x00\x12", "\x00", ""},
		{"SQL: slow headers", sqlHTTP, "GET / HTTP/1.1\r\nX: ", "a", ""},
		{"native SQL: a slow greeting", sql.Native, "\x00" + varint(1000), "a", ""},
	}
	return quick, slow, append(slowBodies, probe{"SQL: a slow body", sqlHTTP, head("/?", 1000), " ", ""})
}

func TestEveryListenerRefusesWhatIsPastItsLimits(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--embed-cpu", "0", "--partitions", "1", "--allow-network", "127.0.0.1/32")
	agent := s.agent(t, answers(okReply))
	s.sql("SELECT 1")
	checkMemory := capMemory(s)
	quick, slow, slowBodies := probes(s, agent.path)
	if os.Getenv("CI") == "" { // they take half a minute
		slow = append(slow, slowBodies...)
	}
	try := func(p probe, pause time.Duration, report bool) {
		began := time.Now()
		if err := p.send(pause); err != nil {
			t.Errorf("%s: %v", p.name, err)
		} else if report {
			t.Logf("%s: refused in %v", p.name, time.Since(began).Round(time.Millisecond))
		}
	}
	var trickling sync.WaitGroup
	defer trickling.Wait()
	for _, p := range slow {
		for i := range 20 {
			trickling.Go(func() { try(p, time.Second, i == 0) })
		}
	}
	for _, p := range quick {
		try(p, 0, true)
	}
	refusedRecords(s)
	refusedNativeQueries(s)

	s.evaluate("after", "ls").want(200, "allowed=true")
	agent.post(rpc("message/send", says("hello"))).want(200)
	s.wantSQL("SELECT count() FROM evaluations", "1")
	trickling.Wait()
	checkMemory()
}

func refusedRecords(s *server) {
	produce := func(value []byte, codec kgo.CompressionCodec) error {
		producer := kafkaClient(s.t, s.Kafka, kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(32<<20))
		return producer.ProduceSync(testenv.Context(s.t), &kgo.Record{Topic: events.InTopic("default", "actions"), Value: value}).FirstErr()
	}
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		if err := produce(make([]byte, 9<<20), codec); !errors.Is(err, kerr.MessageTooLarge) {
			s.t.Errorf("Kafka: a batch over the limit, as %v: %v", codec, err)
		}
	}
	testenv.Must(s.t, produce([]byte(`{"command":"ls","context":{"a":`+strings.Repeat("[", 500_000)), kgo.ZstdCompression()))
	s.wantSQL("SELECT code FROM rejected WHERE topic = 'sluice.in.default.actions'", "malformed")
}

func refusedNativeQueries(s *server) {
	login := s.ClickHouse
	db, err := clickhouse.Open(&clickhouse.Options{
		Addr: []string{login.Native}, Auth: clickhouse.Auth{Username: login.Username, Password: login.Password}, Compression: &clickhouse.Compression{Method: clickhouse.CompressionZSTD},
	})
	testenv.Must(s.t, err)
	defer db.Close()
	table, err := ext.NewTable("t", ext.Column("a", "String"))
	testenv.Must(s.t, err)
	for range 80 {
		testenv.Must(s.t, table.Append(strings.Repeat("a", 1<<20)))
	}
	ctx := testenv.Context(s.t)
	for name, err := range map[string]error{
		"a vast query":       db.Exec(ctx, "SELECT '"+strings.Repeat("a", 20<<20)+"'"),
		"a deep query":       db.Exec(ctx, "SELECT "+strings.Repeat("[", 50_000)+strings.Repeat("]", 50_000)),
		"a compressed table": db.Exec(clickhouse.Context(ctx, clickhouse.WithExternalTable(table), clickhouse.WithSettings(clickhouse.Settings{"max_memory_usage": 32 << 20})), "SELECT count() FROM t"),
	} {
		if err == nil {
			s.t.Errorf("native SQL: %s was taken", name)
		}
	}
}

func (s *server) enginePID() int {
	serving := regexp.MustCompile(`"ClickHouse is serving".*"pid":(\d+)`).FindAllStringSubmatch(s.log.String(), -1)
	pid, _ := strconv.Atoi(serving[len(serving)-1][1])
	return pid
}
