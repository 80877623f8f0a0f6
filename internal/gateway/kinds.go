package gateway

import (
	"cmp"
	"crypto/rand"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"example.com/sluice/events"
	"example.com/sluice/processors/control"
)

func (g *Gateway) resources() []resource {
	const read, write, admin = control.Read, control.Write, control.Admin
	return []resource{
		{Gateway: g, kind: control.Tenants, read: admin, write: admin, after: g.afterTenant},
		{Gateway: g, kind: control.Plans, read: admin, write: admin, after: g.afterPlan},
		{Gateway: g, kind: control.Keys, read: admin, write: admin, prepare: prepareKey},
		{Gateway: g, kind: control.Judges, read: read, write: admin, prepare: g.prepareJudge, secrets: []string{"apiKey"}},
		{Gateway: g, kind: control.Webhooks, read: read, write: write, prepare: g.prepareWebhook, secrets: []string{"routingKey"}},
		{Gateway: g, kind: control.Pipelines, read: read, write: write, prepare: preparePipeline},
		{Gateway: g, kind: control.Workspaces, read: read, write: write},
		{Gateway: g, kind: control.Channels, read: read, write: write, prepare: g.prepareChannel},
		{Gateway: g, kind: control.Sources, read: read, write: admin, after: g.afterSource},
		{Gateway: g, kind: control.Packs, read: read, write: write},
		{Gateway: g, kind: control.Exceptions, read: read, write: write, prepare: g.prepareWaiver},
		{Gateway: g, kind: control.Monitors, read: read, write: write, prepare: g.prepareWaiver},
		{Gateway: g, kind: control.Freezes, read: read, write: write},
	}
}

// afterPlan grants or withdraws the SQL logins that a plan's audit feature decides.
func (g *Gateway) afterPlan(c *call, _ *events.PolicyChange) (any, error) {
	return nil, g.Node.Provision(c.ctx)
}

// afterSource warns of a topic that can't be read. The source stands, and begins once it can.
func (g *Gateway) afterSource(c *call, change *events.PolicyChange) (any, error) {
	if change.Operation == control.Delete {
		return nil, nil
	}
	if err := g.Node.Connect(c.ctx, c.tenant); err != nil { // its results need the out topic
		return nil, err
	}
	if fault := g.Trail.Log.CheckSource(c.ctx, change.Resource.Source.Topic); fault != "" {
		return map[string]string{"warning": fault}, nil
	}
	return nil, nil
}

// prepareWaiver masks its text as admission would, which also lets it match a command that holds a secret.
func (g *Gateway) prepareWaiver(_ *call, _ *control.Entry, change *events.PolicyChange) (any, error) {
	waiver := change.Resource.Waiver
	waiver.Command, waiver.Reason = g.Admitter.Mask(waiver.Command), g.Admitter.Mask(waiver.Reason)
	return nil, nil
}

// preparePipeline makes a slug from the name, and makes it unique.
func preparePipeline(c *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	pipeline := change.Resource.Pipeline
	if pipeline.Slug == "" && before != nil {
		pipeline.Slug = before.Pipeline.Slug
	}
	if pipeline.Slug != "" {
		return nil, nil
	}
	unaccented := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(pipeline.Name))
	words := strings.FieldsFunc(unaccented, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if pipeline.Slug = events.Clip(strings.Join(words, "-"), 56); pipeline.Slug == "" || c.policy.Pipeline(c.tenant, pipeline.Slug) != nil {
		pipeline.Slug = strings.TrimPrefix(pipeline.Slug+"-"+strings.ToLower(rand.Text()[:6]), "-")
	}
	return nil, nil
}

// prepareJudge encrypts the API key. A stored key is never sent to a new URL, which could be anybody's.
func (g *Gateway) prepareJudge(c *call, before *control.Entry, change *events.PolicyChange) (any, error) {
	var request struct{ APIKey *string }
	if err := c.read(&request); err != nil {
		return nil, err
	}
	judge, apiKey := change.Resource.Judge, events.Value(request.APIKey)
	if err := cmp.Or(g.checkEndpoint("url", judge.URL, "apiKey"), checkCredential("apiKey", apiKey)); err != nil {
		return nil, err
	}
	if before != nil && request.APIKey == nil {
		if hasKey := len(before.Secret) > g.Admitter.Vault.Overhead(); hasKey && before.Judge.URL != judge.URL {
			return nil, events.Reject(events.CodeInvalid, "a new url needs apiKey again")
		}
		return nil, nil
	}
	g.seal(change, []byte(apiKey))
	return nil, nil
}

// checkEndpoint comes before the policy's own checks, since even a refused change is recorded.
func (g *Gateway) checkEndpoint(field, url, credential string) error {
	if strings.ContainsAny(url, "@?") {
		return events.Reject(events.CodeInvalid, "%s is stored in clear, so it can have no login or query; give %s instead", field, credential)
	}
	if err := g.Outbound.CheckURL(url); err != nil {
		return events.Reject(events.CodeInvalid, "%v", err)
	}
	return nil
}

func checkCredential(field, text string) error {
	if len(text) > events.MaxPathBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return events.Reject(events.CodeInvalid, "%s must be one line of at most %d bytes", field, events.MaxPathBytes)
	}
	return nil
}

func (g *Gateway) seal(change *events.PolicyChange, secret []byte) {
	change.Secret = g.Admitter.Vault.Seal(nil, nil, secret, control.SecretLabel(change.Stamp.Tenant, change.ID))
}

func (g *Gateway) sealJSON(change *events.PolicyChange, secrets any) error {
	text, err := json.Marshal(secrets)
	g.seal(change, text)
	return err
}
