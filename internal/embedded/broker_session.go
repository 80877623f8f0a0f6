package embedded

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxLobby        = 1024
	maxLoginFrame   = 2 << 10
	maxTenantFrame  = 32 << 10 // decoding can take a hundred times a frame's size
	maxProduceFrame = 64 << 20
	maxAdminFrame   = 100 << 20 // Kafka's default

	loginTimeout    = 10 * time.Second
	transferTimeout = time.Minute      // to send the rest of a frame, or take a reply
	replyTimeout    = 10 * time.Minute // kfake never answers a join that a newer one replaced
)

// role is how far a connection is trusted.
type role int

const (
	anonymous role = iota + 1
	tenantRole
	adminRole
)

// leastRole lists every request that is served, with the role that it needs.
// kfake's ACLs apply on top.
var leastRole = map[kmsg.Key]role{
	kmsg.ApiVersions: anonymous, kmsg.SASLHandshake: anonymous, kmsg.SASLAuthenticate: anonymous,

	kmsg.Metadata: tenantRole, kmsg.InitProducerID: tenantRole, kmsg.Produce: tenantRole,
	kmsg.Fetch: tenantRole, kmsg.ListOffsets: tenantRole, kmsg.OffsetForLeaderEpoch: tenantRole,
	kmsg.FindCoordinator: tenantRole, kmsg.JoinGroup: tenantRole, kmsg.SyncGroup: tenantRole,
	kmsg.Heartbeat: tenantRole, kmsg.LeaveGroup: tenantRole,
	kmsg.OffsetCommit: tenantRole, kmsg.OffsetFetch: tenantRole,

	kmsg.CreateTopics: adminRole, kmsg.CreatePartitions: adminRole, kmsg.DeleteTopics: adminRole,
	kmsg.DeleteRecords: adminRole, kmsg.DescribeLogDirs: adminRole, kmsg.DescribeCluster: adminRole,
	kmsg.DescribeConfigs: adminRole, kmsg.IncrementalAlterConfigs: adminRole,
	kmsg.CreateACLs: adminRole, kmsg.DescribeACLs: adminRole, kmsg.DeleteACLs: adminRole,
	kmsg.AlterUserSCRAMCredentials: adminRole, kmsg.DescribeUserSCRAMCredentials: adminRole,
	kmsg.ListGroups: adminRole, kmsg.DescribeGroups: adminRole, kmsg.DeleteGroups: adminRole,
	kmsg.OffsetDelete: adminRole,
}

// session relays one client's requests to kfake, one at a time.
type session struct {
	*Broker
	client net.Conn
	reader *bufio.Reader
	kfake  net.Conn
	role   role
	user   string  // only a claim while the role is anonymous
	tenant *tenant // set if the role is tenantRole
}

func (b *Broker) serve(ctx context.Context, client net.Conn) {
	s := &session{Broker: b, client: client, reader: bufio.NewReader(client), kfake: b.pipes.dial(), role: anonymous}
	hangUp := func() {
		s.client.Close()
		s.kfake.Close()
	}
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	err := client.SetDeadline(time.Now().Add(loginTimeout))
	for err == nil && s.role == anonymous {
		err = s.relay()
	}
	<-b.lobby
	if err != nil { // anyone can cause this, so it must not fill the log
		b.log.Debug("broker login failed", "client", client.RemoteAddr(), "error", err)
		return
	}

	if s.role == tenantRole {
		s.tenant = b.tenants.get(s.user)
		select {
		case s.tenant.connections <- struct{}{}:
			defer func() { <-s.tenant.connections }()
		default:
			err = refuse("more than %d connections", maxTenantConnections)
		}
	}
	for err == nil {
		err = s.relay()
	}
	if reason, ok := errors.AsType[refusal](err); ok {
		b.log.Warn("broker refused a request", "user", s.user, "client", client.RemoteAddr(), "reason", reason)
	}
}

// relay serves one request. An error ends the session.
func (s *session) relay() error {
	s.allow(0)
	prefix, err := readPrefix(s.reader)
	if err != nil {
		return err
	}
	key := prefix.key()
	if least, served := leastRole[key]; !served || s.role < least {
		return refuse("API key %d (%s) is not allowed", key, key.Name())
	}
	limit := int64(maxLoginFrame)
	switch {
	case s.role == adminRole:
		limit = maxAdminFrame
	case s.role == tenantRole && key == kmsg.Produce:
		limit = maxProduceFrame
		s.tenant.produces <- struct{}{}
		defer func() { <-s.tenant.produces }()
	case s.role == tenantRole:
		limit = maxTenantFrame
	}

	s.allow(transferTimeout)
	f, err := prefix.readRest(s.reader, limit)
	if err != nil {
		return err
	}
	req, err := parseRequest(f)
	if err != nil {
		return err
	}
	if err := req.decode(); err != nil {
		return err
	}
	reply, err := s.answer(req)
	if reply == nil {
		return err
	}
	s.allow(transferTimeout)
	_, writeErr := s.client.Write(reply)
	return errors.Join(err, writeErr)
}

// allow gives the client's next step a time limit, or none if d is 0. Before
// login there is one deadline for all the steps.
func (s *session) allow(d time.Duration) {
	if s.role == anonymous {
		return
	}
	var deadline time.Time
	if d > 0 {
		deadline = time.Now().Add(d)
	}
	_ = s.client.SetDeadline(deadline) // if it fails, so does the step
}

// answer returns the reply to send, if any, and an error to hang up after it.
func (s *session) answer(req *request) (frame, error) {
	if s.tenant != nil {
		if err := s.tenant.confine(req); err != nil {
			return nil, err
		}
	}
	switch m := req.message.(type) {
	case *kmsg.ApiVersionsRequest:
		return s.apiVersions(req)
	case *kmsg.SASLHandshakeRequest:
		if m.Mechanism != Mechanism { // kfake's PLAIN takes an empty password for a SCRAM user
			return req.reply(&kmsg.SASLHandshakeResponse{
				Version: m.Version, ErrorCode: kerr.UnsupportedSaslMechanism.Code, SupportedMechanisms: []string{Mechanism},
			}), refuse("SASL mechanism %q", m.Mechanism)
		}
	case *kmsg.SASLAuthenticateRequest:
		return s.authenticate(req, m)
	case *kmsg.MetadataRequest, *kmsg.FindCoordinatorRequest:
		return s.forwardAndEdit(req, s.advertise)
	case *kmsg.InitProducerIDRequest:
		return req.reply(newProducerID(m)), nil
	case *kmsg.ProduceRequest:
		return s.produce(req, m)
	case *kmsg.JoinGroupRequest:
		if !distinctProtocols(m) { // kfake would panic
			resp := m.ResponseKind().(*kmsg.JoinGroupResponse)
			resp.ErrorCode = kerr.InconsistentGroupProtocol.Code
			return req.reply(resp), nil
		}
	case *kmsg.DeleteRecordsRequest:
		if err := s.store.deleteRecords(m); err != nil {
			return nil, refuse("delete records: %v", err)
		}
		req.encode() // kfake finds nothing left to do, and words the reply
	case *kmsg.CreateTopicsRequest, *kmsg.CreatePartitionsRequest, *kmsg.DeleteTopicsRequest, *kmsg.IncrementalAlterConfigsRequest:
		reply, err := s.forward(req)
		return reply, errors.Join(err, s.store.loadTopics())
	}
	return s.forward(req)
}

func (s *session) forward(req *request) (frame, error) {
	if err := s.kfake.SetDeadline(time.Now().Add(replyTimeout)); err != nil {
		return nil, err
	}
	if _, err := s.kfake.Write(req.frame); err != nil {
		return nil, err
	}
	prefix, err := readPrefix(s.kfake)
	if err != nil {
		return nil, err
	}
	reply, err := prefix.readRest(s.kfake, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func (s *session) forwardAndEdit(req *request, edit func(kmsg.Response)) (frame, error) {
	reply, err := s.forward(req)
	if err != nil {
		return nil, err
	}
	resp, err := req.decodeReply(reply)
	if err != nil {
		return nil, err
	}
	edit(resp)
	return req.reply(resp), nil
}

// apiVersions advertises only what is served. It is not a kfake control
// function, since those keep every connection they have seen in memory.
func (s *session) apiVersions(req *request) (frame, error) {
	reply, err := s.forward(req)
	if err != nil || binary.BigEndian.Uint16(reply[8:]) != 0 { // an error reply may be of version 0
		return reply, err
	}
	decoded, err := req.decodeReply(reply)
	if err != nil {
		return nil, err
	}
	resp := decoded.(*kmsg.ApiVersionsResponse)
	resp.SupportedFeatures, resp.FinalizedFeatures, resp.FinalizedFeaturesEpoch = nil, nil, -1
	resp.ApiKeys = slices.DeleteFunc(resp.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool {
		return leastRole[kmsg.Key(k.ApiKey)] == 0
	})
	for i, k := range resp.ApiKeys {
		// librdkafka logs in and compresses only if it sees version 0
		// of these, and then sends a newer one.
		if key := kmsg.Key(k.ApiKey); key == kmsg.SASLHandshake || key == kmsg.Produce {
			resp.ApiKeys[i].MinVersion = 0
		}
	}
	return req.reply(resp), nil
}

// authenticate follows SCRAM's two rounds: the first names the user, and kfake
// answers the second only if the proof is right. Otherwise it hangs up.
func (s *session) authenticate(req *request, m *kmsg.SASLAuthenticateRequest) (frame, error) {
	if s.role != anonymous {
		return nil, refuse("a second login")
	}
	claim := s.user
	if claim == "" {
		if fields := strings.Split(string(m.SASLAuthBytes), ","); len(fields) > 2 && strings.HasPrefix(fields[2], "n=") {
			claim = strings.NewReplacer("=3D", "=", "=2C", ",").Replace(fields[2][len("n="):])
		}
	}
	if claim == "" {
		return nil, refuse("a login without a user name")
	}
	reply, err := s.forwardAndEdit(req, func(resp kmsg.Response) {
		switch {
		case resp.(*kmsg.SASLAuthenticateResponse).ErrorCode != 0:
		case s.user == "":
			s.user = claim
		case s.user == s.admin:
			s.role = adminRole
		default:
			s.role = tenantRole
		}
	})
	if err != nil { // without an answer, clients would try again until they time out
		return req.reply(&kmsg.SASLAuthenticateResponse{
			Version: m.Version, ErrorCode: kerr.SaslAuthenticationFailed.Code, ErrorMessage: new("wrong user name or password"),
		}), fmt.Errorf("log in as %q: %w", claim, err)
	}
	return reply, nil
}

// advertise names the address that this client reached, which is the only one
// known to work for it when the broker listens on every interface.
func (s *session) advertise(resp kmsg.Response) {
	host := s.client.LocalAddr().(*net.TCPAddr).IP.String()
	switch r := resp.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			r.Brokers[i].Host = host
		}
	case *kmsg.FindCoordinatorResponse:
		r.Host = host
		for i := range r.Coordinators {
			r.Coordinators[i].Host = host
		}
	}
}

// newProducerID answers in kfake's place, because kfake keeps every id for
// ever, used or not. It accepts an unknown id with its first batch.
func newProducerID(m *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := m.ResponseKind().(*kmsg.InitProducerIDResponse)
	if m.TransactionalID != nil {
		resp.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
	} else {
		resp.ProducerID = rand.Int64()
	}
	return resp
}

func distinctProtocols(m *kmsg.JoinGroupRequest) bool {
	names := map[string]bool{}
	for _, p := range m.Protocols {
		names[p.Name] = true
	}
	return len(names) > 0 && len(names) == len(m.Protocols)
}
