package embedded

import (
	"bufio"
	"context"
	"errors"
	"math"
	"net"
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
	maxHeldReplies  = 5         // as many requests as an idempotent producer has in flight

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

// session relays one client's requests to kfake, one at a time. Only produce
// requests go ahead while earlier replies wait for the disk.
type session struct {
	*Broker
	client net.Conn
	reader *bufio.Reader
	kfake  net.Conn
	role   role
	user   string  // only a claim while the role is anonymous
	tenant *tenant // set if the role is tenantRole

	claims []claim         // of the reply that is being made
	held   []chan struct{} // for the last few produce replies, oldest first; each is closed once it is sent or given up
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
	s.awaitHeld(0)
	s.logRefusal(err)
}

func (s *session) logRefusal(err error) {
	if reason, ok := errors.AsType[refusal](err); ok {
		s.log.Warn("broker refused a request", "user", s.user, "client", s.client.RemoteAddr(), "reason", reason)
	}
}

// relay serves one request. An error ends the session.
func (s *session) relay() error {
	s.awaitHeld(maxHeldReplies - 1)
	s.allow(s.client.SetReadDeadline, 0)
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

	s.allow(s.client.SetReadDeadline, transferTimeout)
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
	s.claims = nil
	reply, err := s.answer(req)
	if reply == nil {
		return err
	}
	if key == kmsg.Produce {
		f.release()
		s.hold(reply, s.claims)
		return err
	}
	s.awaitHeld(0)
	if len(s.claims) > 0 {
		if err := s.store.await(s.claims); err != nil {
			return err
		}
	}
	return errors.Join(err, s.send(reply))
}

func (s *session) send(reply frame) error {
	s.allow(s.client.SetWriteDeadline, transferTimeout)
	_, err := s.client.Write(reply)
	reply.release()
	return err
}

// hold sends a reply in its turn, once its claims are true, or else hangs up.
func (s *session) hold(reply frame, claims []claim) {
	earlier, done := s.held, make(chan struct{})
	s.held = append(s.held, done)
	go func() {
		defer close(done)
		err := s.store.await(claims)
		if len(earlier) > 0 {
			<-earlier[len(earlier)-1]
		}
		if err == nil {
			err = s.send(reply)
		}
		if err != nil {
			s.client.Close()
			s.logRefusal(err)
		}
	}()
}

// awaitHeld waits until no more than n replies are held.
func (s *session) awaitHeld(n int) {
	for ; len(s.held) > n; s.held = s.held[1:] {
		<-s.held[0]
	}
}

// allow gives the client's next step a time limit, or none if d is 0. Before
// login there is one deadline for all the steps.
func (s *session) allow(setDeadline func(time.Time) error, d time.Duration) {
	if s.role == anonymous {
		return
	}
	var deadline time.Time
	if d > 0 {
		deadline = time.Now().Add(d)
	}
	_ = setDeadline(deadline) // if it fails, so does the step
}

// answer returns the reply to send, if any, and an error to hang up after it.
func (s *session) answer(req *request) (frame, error) {
	if err := s.Err(); err != nil && s.role != anonymous {
		return nil, err
	}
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
	case *kmsg.FetchRequest:
		return s.fetch(req)
	case *kmsg.ListOffsetsRequest, *kmsg.OffsetForLeaderEpochRequest:
		return s.forwardAndEdit(req, func(resp kmsg.Response) { s.claims = s.store.offsetClaims(resp) })
	case *kmsg.OffsetCommitRequest:
		if err := s.store.await(s.store.offsetClaims(m)); err != nil {
			return nil, err
		}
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
		reply, err := s.forwardSetting(req)
		return reply, errors.Join(err, s.store.loadTopics())
	case *kmsg.CreateACLsRequest, *kmsg.DeleteACLsRequest, *kmsg.AlterUserSCRAMCredentialsRequest:
		return s.forwardSetting(req)
	}
	return s.forward(req)
}

// forwardSetting is for requests that make kfake replace a file, which it does without syncing the folder.
func (s *session) forwardSetting(req *request) (frame, error) {
	// If kfake can't write the file, it still says yes. The reserve is for this too.
	if err := s.space.check(-reserveBytes / 2); err != nil {
		return nil, err
	}
	reply, err := s.forward(req)
	if err := errors.Join(err, s.store.disk.syncPaths(s.store.dir)); err != nil {
		return nil, err
	}
	return reply, nil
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
