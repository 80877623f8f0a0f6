package embedded

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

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

// fetch tells readers which times are the broker's. The flag cannot be stored
// with the batch: see isPlainBatch.
func (s *session) fetch(req *request) (frame, error) {
	reply, err := s.forward(req)
	if err != nil {
		return nil, err
	}
	resp, err := req.decodeReply(reply) // its batches share reply's memory
	if err != nil {
		return nil, err
	}
	s.claims = fetchClaims(resp.(*kmsg.FetchResponse))
	for _, t := range resp.(*kmsg.FetchResponse).Topics {
		if s.store.usesAppendTime(t.Topic, t.TopicID) {
			for _, p := range t.Partitions {
				flagAppendTime(p.RecordBatches)
			}
		}
	}
	return reply, nil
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
