package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// rawConn sends requests exactly as they are given.
type rawConn struct{ net.Conn }

func dialRaw(t testing.TB, b *Broker) rawConn {
	c := rawConn{must(net.Dial("tcp", b.Addr()))}
	t.Cleanup(func() { c.Close() })
	check(t, c.SetDeadline(time.Now().Add(patience)))
	return c
}

func logInRaw(t testing.TB, b *Broker, as Login) rawConn {
	c := dialRaw(t, b)
	must(c.ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: Mechanism}))
	exchange, next, err := scram.Auth{User: as.Username, Pass: as.Password}.AsSha256Mechanism().Authenticate(t.Context(), "")
	for done := false; !done; {
		check(t, err)
		resp := must(c.ask(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: next}))
		done, next, err = exchange.Challenge(resp.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes)
	}
	check(t, err)
	return c
}

func encodeRequest(m kmsg.Request) []byte { return kmsg.NewRequestFormatter().AppendRequest(nil, m, 1) }

func (c rawConn) ask(m kmsg.Request) (kmsg.Response, error) {
	if _, err := c.Write(encodeRequest(m)); err != nil {
		return nil, err
	}
	return c.receive(m)
}

func (c rawConn) receive(m kmsg.Request) (kmsg.Response, error) {
	prefix, err := readPrefix(c)
	if err != nil {
		return nil, err
	}
	return (&request{message: m}).decodeReply(must(prefix.readRest(c, math.MaxInt32)))
}

func (c rawConn) wantHangUp(t *testing.T, send []byte) {
	t.Helper()
	_, _ = c.Write(send) // the hang-up may come first
	if n, err := c.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the broker did not hang up on % x", send[:min(len(send), 16)])
	}
}

func framePrefixFor(size uint32, key kmsg.Key) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(nil, size), uint16(key))
}

func TestGuardHangsUp(t *testing.T) {
	b := provisionedBroker(t)
	unknownKey := append(framePrefixFor(10, 9999), make([]byte, 8)...)
	for _, send := range [][]byte{
		unknownKey,
		framePrefixFor(0, kmsg.ApiVersions),
		framePrefixFor(maxLoginFrame+1, kmsg.ApiVersions),
		encodeRequest(&kmsg.MetadataRequest{}),
		encodeRequest(&kmsg.InitProducerIDRequest{}),
	} {
		dialRaw(t, b).wantHangUp(t, send)
	}
	manyTopics := encodeRequest(&kmsg.ProduceRequest{Version: 9, Topics: make([]kmsg.ProduceRequestTopic, maxProduceEntries+1)})
	for _, send := range [][]byte{
		unknownKey,
		manyTopics,
		framePrefixFor(maxTenantFrame+1, kmsg.Metadata),
		framePrefixFor(maxProduceFrame+1, kmsg.Produce),
		encodeRequest(&kmsg.CreateTopicsRequest{}),
		encodeRequest(&kmsg.DeleteRecordsRequest{}),
		encodeRequest(&kmsg.ConsumerGroupHeartbeatRequest{}),
		encodeRequest(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("n,,n=admin,r=nonce")}),
		encodeRequest(&kmsg.OffsetCommitRequest{Group: "acme.app", Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: "out", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Metadata: new(strings.Repeat("m", maxCommitMetadata+1))}},
		}}}),
	} {
		logInRaw(t, b, acme).wantHangUp(t, send)
	}
	logInRaw(t, b, admin).wantHangUp(t, framePrefixFor(math.MaxUint32, kmsg.Produce))
	put(t, connect(t, b.Addr(), acme), "in", "still serving")
}

func TestOnlyAFinishedSCRAMLoginCounts(t *testing.T) {
	b := provisionedBroker(t)
	plain := dialRaw(t, b)
	resp := must(plain.ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})).(*kmsg.SASLHandshakeResponse)
	if resp.ErrorCode != kerr.UnsupportedSaslMechanism.Code {
		t.Errorf("PLAIN got %+v", resp)
	}
	plain.wantHangUp(t, encodeRequest(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00admin\x00")}))

	half := dialRaw(t, b)
	must(half.ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: Mechanism}))
	must(half.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("n,,n=admin,r=nonce")}))
	half.wantHangUp(t, encodeRequest(&kmsg.DeleteRecordsRequest{}))
}

func TestLoginHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Broker{log: logOrDiscard(nil), pipes: newPipeListener(nil), lobby: make(chan struct{}, 1)}
		b.lobby <- struct{}{}
		client, server := net.Pipe()
		go b.serve(context.Background(), server)
		must(b.pipes.Accept())
		began := time.Now()
		must(io.Copy(io.Discard, client))
		if waited := time.Since(began); waited != loginTimeout || len(b.lobby) != 0 {
			t.Errorf("a silent client was dropped after %v, leaving %d in the lobby", waited, len(b.lobby))
		}
	})
}

func TestTenantLimits(t *testing.T) {
	b := provisionedBroker(t)
	commitTo := func(group string) *kmsg.OffsetCommitRequest {
		return &kmsg.OffsetCommitRequest{Version: 2, Group: group, Generation: -1}
	}
	c := logInRaw(t, b, acme)
	for i := range maxTenantGroups {
		must(c.ask(commitTo(fmt.Sprint("acme.", i))))
	}
	c.wantHangUp(t, encodeRequest(commitTo("acme.more")))
	b.tenants.forgetGroups(func(group string) bool { return group == "acme.0" })
	c = logInRaw(t, b, acme)
	must(c.ask(commitTo("acme.more")))

	put(t, connect(t, b.Addr(), admin, kgo.ProducerBatchCompression(kgo.NoCompression())), "out", slices.Repeat([]string{strings.Repeat("v", 400<<10)}, 4)...)
	fetched := must(c.ask(&kmsg.FetchRequest{Version: 11, MaxBytes: math.MaxInt32, Topics: []kmsg.FetchRequestTopic{{
		Topic: "out", Partitions: slices.Repeat([]kmsg.FetchRequestTopicPartition{{PartitionMaxBytes: math.MaxInt32}}, 100),
	}}})).(*kmsg.FetchResponse)
	if size := len(fetched.AppendTo(nil)); size < 400<<10 || size > maxTenantFetchBytes || fetched.SessionID != 0 {
		t.Errorf("a greedy fetch got %d bytes and session %d", size, fetched.SessionID)
	}

	limits := b.tenants.get(acme.Username)
	eventually(t, "one connection is left", func() bool { return len(limits.connections) == 1 })
	for range maxTenantConnections - 1 {
		limits.connections <- struct{}{}
	}
	logInRaw(t, b, acme).wantHangUp(t, encodeRequest(&kmsg.MetadataRequest{}))

	for id := range int64(maxTenantProducers) {
		limits.producerID(id)
	}
	if known, extra := limits.producerID(0), limits.producerID(maxTenantProducers); known < 0 || extra != -1 {
		t.Errorf("at the limit, a known producer has id %d and a new one %d", known, extra)
	}
}

func TestJoinsThatWouldPanicKfakeAreRefused(t *testing.T) {
	c := logInRaw(t, provisionedBroker(t), acme)
	for _, protocols := range [][]kmsg.JoinGroupRequestProtocol{{{Name: "range"}, {Name: "range"}}, {}} {
		resp := must(c.ask(&kmsg.JoinGroupRequest{Group: "acme.app", SessionTimeoutMillis: 10_000, ProtocolType: "consumer", Protocols: protocols}))
		if code := resp.(*kmsg.JoinGroupResponse).ErrorCode; code != kerr.InconsistentGroupProtocol.Code {
			t.Errorf("protocols %v got %v", protocols, kerr.ErrorForCode(code))
		}
	}
}

// randomize fills a request with values that mean something to the broker, so
// that runs of requests get past the first checks and into its state.
func randomize(v reflect.Value, name string, r *rand.Rand, members []string) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name != "UnknownTags" && field.Name != "Version" {
				randomize(value, field.Name, r, members)
			}
		}
	case reflect.Pointer:
		if r.IntN(3) == 0 {
			v.Set(reflect.New(v.Type().Elem()))
			randomize(v.Elem(), name, r, members)
		}
	case reflect.Slice:
		if name == "Records" {
			v.SetBytes(testBatch{values: []string{"v"}, producer: r.Int64N(3) - 1, epoch: int16(r.IntN(3) - 1)}.encode())
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(3), 2))
		for i := range v.Len() {
			randomize(v.Index(i), name, r, members)
		}
	case reflect.String:
		v.SetString(map[string]string{
			"Topic": pick("in", "out", "work", ""), "Group": pick("acme.a", "acme.a", "acme.b", "sluice"),
			"MemberID": pick("", pick(members...)), "InstanceID": pick("x", "y"),
			"ProtocolType": "consumer", "Name": pick("range", "sticky", ""), "Protocol": pick("range", "sticky"),
		}[name])
	case reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt([]int64{0, 0, 0, 1, 1, 2, -1, -1, -2, -3, math.MaxInt32, math.MinInt32}[r.IntN(12)])
		if name == "SessionTimeoutMillis" {
			v.SetInt(1000)
		} else if strings.HasSuffix(name, "Millis") { // or the test would wait for days
			v.SetInt(min(v.Int(), 2))
		}
	}
}

func TestNoRunOfTenantRequestsHarmsTheBroker(t *testing.T) {
	b := provisionedBroker(t)
	put(t, connect(t, b.Addr(), admin), "work", "confidential")
	put(t, connect(t, b.Addr(), admin), "out", "verdict")
	keys := []kmsg.Key{kmsg.JoinGroup, kmsg.JoinGroup, kmsg.JoinGroup}
	for key, least := range leastRole {
		if least == tenantRole {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)

	r, members := rand.New(rand.NewPCG(1, 2)), []string{"nobody"}
	c, joins := logInRaw(t, b, acme), 0
	for range 4000 {
		m := keys[r.IntN(len(keys))].Request()
		randomize(reflect.ValueOf(m).Elem(), "", r, members[max(len(members)-4, 0):])
		m.SetVersion(int16(r.IntN(int(m.MaxVersion()) + 1)))
		if produce, ok := m.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
			produce.Acks = -1 // ask waits for a reply
		}
		if join, ok := m.(*kmsg.JoinGroupRequest); ok && join.Version == 0 {
			join.Version = 1 // version 0 waits a session timeout for the other members
		}
		resp, err := c.ask(m)
		if err != nil {
			c.Close()
			c = logInRaw(t, b, acme)
			continue
		}
		if join, ok := resp.(*kmsg.JoinGroupResponse); ok && join.MemberID != "" {
			members, joins = append(members, join.MemberID), joins+1
		}
		if bytes.Contains(resp.AppendTo(nil), []byte("confidential")) {
			t.Fatalf("%+v read another topic", m)
		}
	}
	wantLog(t, b.Addr(), "work", 0, "confidential")
	wantLog(t, b.Addr(), "out", 0, "verdict")
	if _, stored := readAll(t, b.Addr(), "in"); len(stored) == 0 || joins == 0 || b.cluster.GroupInfo("sluice") != nil {
		t.Errorf("%d records, %d joins, foreign group %v", len(stored), joins, b.cluster.GroupInfo("sluice"))
	}
}

// FuzzFrames sends bytes as a tenant and as a stranger. A panic in the broker
// ends the test process.
func FuzzFrames(f *testing.F) {
	b := provisionedBroker(f)
	r := rand.New(rand.NewPCG(3, 4))
	for key := range kmsg.Key(kmsg.MaxKey) {
		if least := leastRole[key]; least == anonymous || least == tenantRole {
			m := key.Request()
			randomize(reflect.ValueOf(m).Elem(), "", r, []string{"nobody"})
			m.SetVersion(m.MaxVersion() - 1)
			f.Add(encodeRequest(m)[4:])
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, c := range []rawConn{logInRaw(t, b, acme), dialRaw(t, b)} {
			_, _ = c.Write(frame(append(make([]byte, 4), body...)).withSize())
			_ = c.Conn.(*net.TCPConn).CloseWrite()
			_ = c.SetDeadline(time.Now().Add(100 * time.Millisecond)) // a fetch may rightly wait
			_, _ = io.Copy(io.Discard, c)
		}
		if end := b.cluster.PartitionInfo("out", 0).HighWatermark + b.cluster.PartitionInfo("work", 0).HighWatermark; end != 0 {
			t.Fatal("a topic was written without leave")
		}
	})
}
