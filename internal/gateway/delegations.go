package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/delegation"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/sinks/clickhouse"
)

func (g *Gateway) delegationRoutes() []Route {
	const evaluate, read = control.Evaluate, control.Read
	return []Route{
		route("POST /v1/delegations", g.delegate, evaluate),
		route("POST /v1/delegations/verify", g.verifyChain, evaluate, read),
		route("GET /v1/delegations/graph", audited(g.delegationGraph), read),
		route("GET /v1/delegations/revocations", g.revocationSnapshot, evaluate, read),
		// The reference's transport, whose base URL is /v1.
		route("GET /v1/.well-known/ca2a/channel", func(c *call) error { return g.handshake(c, c.r.URL.Query().Get("callee")) }, evaluate),
		route("POST /v1/ca2a/task", g.plainTask, evaluate),
		route("POST /v1/ca2a/task/authenticated", g.authenticatedTask, evaluate),
	}
}

func (g *Gateway) delegationResources() []resource {
	return []resource{
		{Gateway: g, kind: control.Trusts, read: control.Read, write: control.Admin, prepare: prepareTrust},
		{Gateway: g, kind: control.Revocations, read: control.Read, write: control.Write, prepare: g.prepareRevocation},
	}
}

func prepareTrust(_ *call, _ *control.Entry, change *events.PolicyChange) (any, error) {
	trust := change.Resource.Trust
	// Refused here, since even a refused change is recorded.
	if strings.Contains(trust.Key+trust.SevSnpRoots+trust.TdxRoots+trust.TpmRoots, "PRIVATE KEY") {
		return nil, events.Reject(events.CodeInvalid, "that is a private key; a trust takes only a public key and certificates")
	}
	trust.Key = strings.ToLower(strings.TrimSpace(trust.Key))
	return nil, nil
}

func (g *Gateway) prepareRevocation(_ *call, _ *control.Entry, change *events.PolicyChange) (any, error) {
	change.Resource.Revocation.Reason = g.Admitter.Mask(change.Resource.Revocation.Reason)
	return nil, nil
}

// handshake answers with the channel key and a challenge that Sluice has on behalf of a callee.
func (g *Gateway) handshake(c *call, name string) error {
	nonce := c.r.URL.Query().Get("nonce")
	if max(len(nonce), len(name)) > events.MaxNameBytes {
		return events.Reject(events.CodeTooLarge, "nonce and callee are limited to %d bytes", events.MaxNameBytes)
	}
	callee, err := g.Admitter.Callee(c.tenant, name)
	if err != nil {
		return err
	}
	var random [16]byte
	rand.Read(random[:])
	c.w.Header().Set("Cache-Control", "no-store")
	return c.reply(http.StatusOK, callee.Offer(nonce, stream.Now().Unix(), random))
}

func (g *Gateway) delegate(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	hop, err := events.ParseHop(body)
	if err != nil {
		return err
	}
	if hop.EventID, err = c.eventID(hop.EventID); err != nil {
		return err
	}
	in, plaintext, err := g.Admitter.Hop(c.policy, c.stamp(), hop)
	if err != nil {
		return err
	}
	v, err := g.Delegations.Answer(c.ctx, in)
	if err != nil {
		return err
	}
	c.markRetry(v.Retry)
	answer := &client.Delegation{
		Allowed: v.Decision.Allowed(), Verdict: v.Decision.Verdict, AuditID: v.Decision.AuditID, Objections: v.Decision.Objections,
		Code: events.Value(delegation.Refusal(v.Decision)).Code, Capability: in.Capability, EffectiveScope: v.EffectiveScope, RecordHash: v.RecordHash,
		CallerAttestation: v.Input.Attestation, Assurance: delegation.Assurance(v.Input.Measurement), Payload: v.Input.Payload,
	}
	if v.Record != "" {
		answer.Record = jsontext.Value(v.Record)
	}
	if answer.Allowed && in.Callee != "" && in.Callee == c.key.Key.Agent {
		answer.Plaintext = plaintext
	}
	return c.reply(http.StatusOK, answer)
}

// task decides a message, and returns the answer in the reference's form.
func (g *Gateway) task(c *call, message []byte) (status int, body any, err error) {
	var v *events.DelegationVerdict
	in, _, err := g.Admitter.Hop(c.policy, c.stamp(), &events.Hop{Message: string(message)})
	if err == nil {
		v, err = g.Delegations.Answer(c.ctx, in)
	}
	if err != nil {
		refusal := g.refusal(c.r, err)
		return refusal.Status, profileError(refusal.Status, "CA2A_ERROR", refusal.Error()), nil
	}
	c.w.Header().Set(client.DelegationHeader, v.Decision.AuditID)
	if refusal := delegation.Refusal(v.Decision); refusal != nil {
		return refusal.Status(), profileError(refusal.Status(), refusal.Code, refusal.Reason), nil
	}
	record := map[string]any{"record_hash": v.RecordHash}
	err = json.Unmarshal([]byte(v.Record), &record)
	return http.StatusOK, map[string]any{
		"accepted": true, "effective_scope": v.EffectiveScope, "granted_capability": in.Capability, "caller_attestation": in.Attestation, "record": record,
	}, err
}

func profileError(status int, code, message string) any {
	return map[string]any{"error": map[string]any{"code": code, "message": message, "detail": nil, "http_status": status}}
}

func (g *Gateway) plainTask(c *call) error {
	message, err := c.body()
	if err != nil {
		return err
	}
	status, answer, err := g.task(c, message)
	if err != nil {
		return err
	}
	return c.reply(status, answer)
}

func (g *Gateway) authenticatedTask(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	callee, err := g.Admitter.Callee(c.tenant, "")
	if err != nil {
		return err
	}
	envelope, err := ca2a.ParseEnvelope(callee.Key, body)
	if err != nil {
		refusal := ca2a.AsError(err)
		return c.reply(refusal.Status(), profileError(refusal.Status(), refusal.Code, refusal.Reason))
	}
	status, answer, err := g.task(c, envelope.Request)
	text, marshalErr := json.Marshal(answer)
	if err = cmp.Or(err, marshalErr); err != nil {
		return err
	}
	response, err := envelope.Answer(callee.Key, status, text)
	if err != nil {
		return err
	}
	return c.reply(status, response)
}

// verifyChain checks documents under the tenant's roots and revocations. It proves no holder, and records nothing.
func (g *Gateway) verifyChain(c *call) error {
	var request struct{ Chain, Records, Lineage jsontext.Value }
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	audit := ca2a.Audit{Chain: request.Chain, Records: request.Records, Lineage: request.Lineage}
	return c.reply(http.StatusOK, audit.Run(stream.Now().Unix(), func(root string) ca2a.Verifier { return c.policy.Verifier(c.tenant, root) }))
}

// revocationSnapshot gives other verifiers the signed statements, in the profile's form.
func (g *Gateway) revocationSnapshot(c *call) error {
	snapshot := ca2a.Snapshot{AsOf: stream.Now().Unix()}
	for entry := range c.policy.List(control.Revocations, c.tenant) {
		if entry.Revocation.Signature != "" {
			snapshot.Revocations = append(snapshot.Revocations, control.Statement(entry.Revocation))
		}
	}
	return c.reply(http.StatusOK, snapshot)
}

// CheckDelegation refuses an action that names a delegation which it is not under. Both doors call it.
func (g *Gateway) CheckDelegation(ctx context.Context, policy control.Policy, in *events.ActionInput) error {
	if in.Delegation == "" {
		return nil
	}
	hop, err := g.allowedHop(ctx, in.Stamp.Tenant, in.Delegation)
	if err != nil {
		return err
	}
	return delegation.Authorizes(policy, hop, in)
}

var errNoSuchHop = events.Reject(events.CodeNotFound, "delegation must be the audit id of a hop that was allowed")

// hopCache spares a hop's later actions the trip to its partition. An allowed hop never changes.
type hopCache struct {
	hops  sync.Map // tenant and audit id → *events.DelegationInput
	count atomic.Int64
}

const maxCachedHops = 1024

func (g *Gateway) allowedHop(ctx context.Context, tenant, id string) (*events.DelegationInput, error) {
	key := [2]string{tenant, id}
	if hop, ok := g.hops.hops.Load(key); ok {
		return hop.(*events.DelegationInput), nil
	}
	partition := admit.DelegationPartition(&events.DelegationInput{Stamp: events.Stamp{Tenant: tenant}}, g.Delegations.Partitions())
	if code, at, seq, ok := events.ParseID(id); !ok || code != events.Delegations.Code || at != partition || seq == 0 {
		return nil, errNoSuchHop
	}
	answer, err := g.Delegations.Query(ctx, partition, events.Query{Tenant: tenant, ID: id})
	if err != nil {
		return nil, err
	}
	var v *events.DelegationVerdict
	if found := events.Value(answer.Delegation); found.Verdict != nil {
		v, err = events.Delegations.Verdicts.Decode(found.Verdict)
	} else if found.Forgotten {
		v, err = g.hopFromTables(ctx, tenant, id)
	}
	if err != nil {
		return nil, err
	}
	if v == nil || !v.Decision.Allowed() {
		return nil, errNoSuchHop
	}
	if g.hops.count.Add(1)%maxCachedHops == 0 {
		g.hops.hops.Clear()
	}
	g.hops.hops.Store(key, &v.Input)
	return &v.Input, nil
}

func (g *Gateway) hopFromTables(ctx context.Context, tenant, id string) (*events.DelegationVerdict, error) {
	if err := g.Node.Sync(ctx, tenant, true, events.Delegations.Name); err != nil {
		return nil, err
	}
	hops, err := g.Tables.Hops(ctx, clickhouse.HopFilter{Tenant: tenant, ID: id, Limit: 1})
	if len(hops) == 0 {
		return nil, err
	}
	return hops[0], err
}
