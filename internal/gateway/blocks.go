package gateway

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/events/client"
	"example.com/sluice/processors/admit"
	"example.com/sluice/processors/blocklace"
	"example.com/sluice/processors/control"
)

func (g *Gateway) blockRoutes() []Route {
	const evaluate, read = control.Evaluate, control.Read
	return []Route{
		route("POST /v1/blocks", g.appendBlock, evaluate),
		route("POST /v1/lace/wrap", g.wrapBlock, evaluate),
		route("POST /v1/lace/verify", g.verifyBlock, evaluate),
		route("GET /v1/blocks/{hash}", g.getBlock, read),
		route("GET /v1/blocks/{hash}/ancestors/{ancestor}", g.isAncestor, read),
		route("GET /v1/blocks/{hash}/trail", g.blockTrail, read),
		route("GET /v1/blocks/{hash}/proof", g.forkProof, read),
		route("GET /v1/lace", g.laceGraph, read),
		route("GET /v1/lace/tips", g.laceTips, evaluate, read),
		route("GET /v1/lace/equivocations", g.laceForks, evaluate, read),
		route("GET /v1/lace/keys", laceKeys, evaluate, read),
	}
}

func (g *Gateway) blockResources() []resource {
	return []resource{{Gateway: g, kind: control.Authors, read: control.Read, write: control.Write, prepare: g.prepareAuthor}}
}

// prepareAuthor makes a held author's key. Registering a name again changes the author that has it, and lifts no shut-out by omission.
func (g *Gateway) prepareAuthor(c *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	author := change.Resource.Author
	if g.Admitter.Mask(author.Name) != author.Name {
		return nil, events.Reject(events.CodeInvalid, "name looks like a secret")
	}
	if same := c.policy.Author(c.tenant, author.Name); before == nil && same != nil {
		before, change.Operation, change.ID, change.BaseVersion = same, control.Update, same.ID, same.Version
		author.OnEquivocation = cmp.Or(author.OnEquivocation, same.Author.OnEquivocation)
	}
	switch {
	case !author.Held:
		key, err := blocklace.ParseKey(author.PublicKey)
		if err != nil {
			return nil, events.Reject(events.CodeInvalid, "publicKey: %v; or set held, and Sluice makes a key", err)
		}
		author.PublicKey = hex.EncodeToString(key)
		return nil, nil
	case before != nil && before.Author.Held && (author.PublicKey == "" || author.PublicKey == before.Author.PublicKey):
		author.PublicKey = before.Author.PublicKey
		return nil, nil
	case author.PublicKey != "":
		return nil, events.Reject(events.CodeInvalid, "Sluice makes a held author's key, so publicKey must be empty")
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	author.PublicKey = hex.EncodeToString(public)
	return nil, g.sealJSON(change, control.AuthorSecrets{Key: private})
}

// laceKeys gives withdrawn keys only on request: old blocks need them, but no new one may pass under them.
func laceKeys(c *call) error {
	keys := map[string]any{}
	for entry := range c.policy.List(control.Authors, c.tenant) {
		keys[entry.Author.Name] = entry.Author.PublicKey
	}
	if c.r.URL.Query().Get("past") == "true" {
		for name, all := range c.policy.AuthorKeys(c.tenant) {
			if keys[name] = all; len(all) == 1 {
				keys[name] = all[0]
			}
		}
	}
	return c.reply(http.StatusOK, keys)
}

// envelopeOf returns a stored block as it was signed, with any secrets. Ed25519 gives an append the same signature every time.
func (g *Gateway) envelopeOf(ctx context.Context, v *events.BlockVerdict) (*blocklace.Envelope, error) {
	in := &v.Input
	envelope := &blocklace.Envelope{Content: jsontext.Value(in.Content), BlockHash: v.Hash, Signature: in.Signature, Parents: v.BlockParents(), Author: in.Author}
	if in.Kind != events.BlockAppend {
		return envelope, nil
	}
	policy, err := g.Policies.At(ctx, in.Stamp.PolicyVersion)
	if err != nil {
		return nil, err
	}
	author, err := policy.HeldAuthor(in.Stamp.Tenant, in.Author)
	if err != nil {
		return nil, err
	}
	secrets, err := admit.Open[control.AuthorSecrets](g.Admitter, author)
	if err != nil {
		return nil, err
	}
	envelope.Signature = blocklace.Signature(secrets.Key, v.Hash)
	return envelope, nil
}

// sign appends content as a held author's next block. The processor picks the parents, and the block is signed only once
// that verdict is accepted: whatever races or fails, the author never signs two blocks that follow the same one.
func (g *Gateway) sign(ctx context.Context, input *events.BlockInput) (*events.BlockVerdict, *blocklace.Envelope, error) {
	stamp := input.Stamp // before it has a reply address
	verdict, err := g.Blocks.Answer(ctx, input)
	if err != nil {
		return nil, nil, err
	}
	if ruling := verdict.Decision.Ruling(); !verdict.Decision.Allowed() {
		return nil, nil, &client.APIError{Status: http.StatusForbidden, Message: "the author is blocked", Reason: ruling.Reason, Code: ruling.Rule, AuditID: verdict.Decision.AuditID}
	}
	envelope, err := g.envelopeOf(ctx, verdict)
	if err == nil && !verdict.Retry {
		stamp.EventID = ""
		// For readers of the log. If it is lost, the signature is made again when it is asked for.
		_ = g.Blocks.Tell(&events.BlockInput{Stamp: stamp, Kind: events.BlockSignature, Author: envelope.Author, Hash: envelope.BlockHash, Signature: envelope.Signature})
	}
	return verdict, envelope, err
}

// signFor is sign for a caller, who may be bound to one agent.
func (g *Gateway) signFor(c *call, draft *events.Envelope) (verdict *events.BlockVerdict, envelope *blocklace.Envelope, err error) {
	bound := c.key.Key.Agent
	if draft.Author = cmp.Or(draft.Author, bound); bound != "" && draft.Author != bound {
		return nil, nil, events.Reject(events.CodeForbidden, "the API key is bound to agent %s, and can't sign as another", bound)
	}
	if draft.Author == "" || draft.Content == "" {
		return nil, nil, events.Reject(events.CodeInvalid, "author and content are required")
	}
	if draft.EventID, err = c.eventID(draft.EventID); err != nil {
		return nil, nil, err
	}
	input, err := g.Admitter.Append(c.policy, c.stamp(), draft)
	if err != nil {
		return nil, nil, err
	}
	if verdict, envelope, err = g.sign(c.ctx, input); err == nil {
		c.markRetry(verdict.Retry)
	}
	return verdict, envelope, err
}

func (g *Gateway) appendBlock(c *call) error {
	var request struct {
		Author  string
		Content jsontext.Value
		Parents []string
		EventID *string
	}
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	verdict, envelope, err := g.signFor(c, &events.Envelope{Author: request.Author, Content: string(request.Content), Parents: request.Parents, EventID: request.EventID})
	if err != nil {
		return err
	}
	receipt := receiptOf(verdict)
	receipt.Envelope = envelope.JSON()
	return c.reply(http.StatusCreated, receipt)
}

// wrapBlock takes a payload as it is, and answers with only the envelope that is to be sent in its place.
func (g *Gateway) wrapBlock(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	parents := strings.FieldsFunc(strings.Join(query["parents"], ","), func(r rune) bool { return r == ',' })
	_, envelope, err := g.signFor(c, &events.Envelope{Author: query.Get("author"), Content: strings.TrimPrefix(string(body), "\uFEFF"), Parents: parents})
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, jsontext.Value(envelope.JSON()))
}

func (g *Gateway) verifyBlock(c *call) error {
	body, err := c.body()
	if err != nil {
		return err
	}
	event, err := events.ParseEnvelope(body)
	if err != nil {
		return err
	}
	if event.EventID, err = c.eventID(event.EventID); err != nil {
		return err
	}
	input, err := g.Admitter.Envelope(c.policy, c.stamp(), event)
	if err != nil {
		return err
	}
	verdict, err := g.Blocks.Answer(c.ctx, input)
	if err != nil {
		return err
	}
	c.markRetry(verdict.Retry)
	return c.reply(http.StatusOK, receiptOf(verdict))
}

func receiptOf(v *events.BlockVerdict) *client.BlockReceipt {
	ruling := v.Decision.Ruling()
	return &client.BlockReceipt{
		Valid: v.Status != events.BlockRefused, Allowed: v.Decision.Allowed(), Code: ruling.Rule, Reason: ruling.Reason, AuditID: v.Decision.AuditID,
		Hash: v.Hash, Author: v.Input.Author, Status: v.Status, Missing: v.Missing, Released: v.Released,
		Equivocator: v.Equivocator, Equivocations: equivocationsOf(v.Equivocations),
	}
}

func equivocationsOf(found []events.Equivocation) (shown []client.Equivocation) {
	for _, e := range found {
		shown = append(shown, client.Equivocation{Author: e.Author, Blocks: e.Blocks, AuditIDs: e.Records, Proof: e.Proof, ProofURL: e.ProofURL()})
	}
	return shown
}
