package admit

import (
	"bytes"
	"crypto/hmac"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/processors/channels"
	"example.com/sluice/processors/control"
)

type payload struct {
	From    string         `json:"from"`
	To      string         `json:"to"`
	Topic   string         `json:"topic"`
	Content jsontext.Value `json:"content"`
	Extra   jsontext.Value `json:",embed"`
}

// Message admits a message that arrived with a stamp. One whose signature is bad is admitted, so
// that the attempt is recorded. Errors are *events.Rejection.
func (a *Admitter) Message(policy control.Policy, stamp events.Stamp, message *events.Message) (*events.MessageInput, error) {
	channel := policy.Get(control.Channels, stamp.Tenant, message.Channel)
	if channel == nil {
		return nil, control.NotFound(control.Channels, events.Clip(message.Channel, events.MaxNameBytes))
	}
	p, err := parsePayload(message)
	if err != nil {
		return nil, err
	}
	if bound := policy.KeyOf(&stamp).Agent; bound != "" && bound != p.From {
		return nil, events.Reject(events.CodeForbidden, "the API key is bound to agent %s, and can't send as another", bound)
	}
	signers, err := Open[control.ChannelSecrets](a, channel)
	if err != nil {
		return nil, err
	}
	// What JavaScript signs, which is also the same however the payload is spaced.
	compact := jsontext.Value(message.Payload)
	if err := compact.Compact(); err != nil {
		return nil, events.Reject(events.CodeMalformed, "payload: %v", err)
	}
	stamp.EventID = events.Value(message.EventID)
	in := &events.MessageInput{
		Stamp: stamp, Channel: channel.ID, From: p.From, To: p.To, Topic: p.Topic, Content: textOf(p.Content), Extra: textOf(p.Extra),
		EnvelopeHash:   a.shortHash(stamp.Tenant, channel.ID, message.Ts, string(compact)),
		SignatureFault: signatureFault(signers, p.From, stamp.Time, message, string(compact)),
	}
	in.Size = len(in.Content) + len(in.Extra)
	return in, a.filter(channel, in)
}

func parsePayload(message *events.Message) (*payload, error) {
	switch {
	case message.Payload == "" || message.Ts == "" || message.Sig == "":
		return nil, events.Reject(events.CodeInvalid, "payload, ts and sig are required")
	case len(message.Payload) > events.MaxPayloadBytes:
		return nil, events.Reject(events.CodeTooLarge, "payload is %d bytes; the limit is %d", len(message.Payload), events.MaxPayloadBytes)
	}
	var p payload
	if err := events.UnmarshalJSON([]byte(message.Payload), &p); err != nil {
		return nil, events.Reject(events.CodeInvalid, "payload: %v", err)
	}
	if depthOf(message.Payload) > maxPayloadDepth {
		return nil, events.Reject(events.CodeTooLarge, "payload is nested more than %d deep", maxPayloadDepth)
	}
	if p.From == "" || len(p.Content) == 0 {
		return nil, events.Reject(events.CodeInvalid, "payload.from and payload.content are required")
	}
	if max(len(p.From), len(p.To), len(p.Topic), len(events.Value(message.EventID))) > events.MaxNameBytes {
		return nil, events.Reject(events.CodeTooLarge, "from, to, topic and the event id are limited to %d bytes", events.MaxNameBytes)
	}
	return &p, nil
}

const maxPayloadDepth = 64

func depthOf(text string) (deepest int) {
	for decoder := jsontext.NewDecoder(strings.NewReader(text)); ; deepest = max(deepest, decoder.StackDepth()) {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
	}
}

// textOf returns a JSON string's text, or any other value with needless escapes undone, so that none can hide a secret.
func textOf(value jsontext.Value) (text string) {
	if value.Kind() == '"' {
		_ = json.Unmarshal(value, &text) // it has been read once already
		return text
	}
	_ = value.Format()
	return string(value)
}

func signatureFault(signers *control.ChannelSecrets, from string, now time.Time, message *events.Message, compact string) string {
	seconds, err := strconv.ParseFloat(message.Ts, 64)
	if skew := seconds - float64(now.UnixMilli())/1000; err != nil {
		return "ts is not a number of seconds"
	} else if !(max(skew, -skew) <= channels.MaxSkew.Seconds()) { // NaN too
		return "Envelope expired"
	}
	secret := signers.Shared
	if len(signers.Members) > 0 {
		secret = signers.Members[from]
	}
	signs := func(payload string) bool {
		return hmac.Equal([]byte(events.Signature(secret, message.Ts, payload)), []byte(strings.ToLower(message.Sig)))
	}
	if secret == "" || !signs(message.Payload) && !signs(compact) {
		return "Invalid signature"
	}
	return ""
}

// filter applies the channel's patterns, and masks secrets.
func (a *Admitter) filter(channel *control.Entry, in *events.MessageInput) error {
	compiled, err := control.PatternsOf(channel)
	if err != nil {
		return err
	}
	budget := a.budget(channel, &in.Stamp)
	raw := []string{in.Content}
	_ = mapStrings(in.Extra, func(text string) string { raw = append(raw, text); return text })
	matches := compiled.Deny.Deny(raw, budget.spent)

	// Secrets first: a redaction could leave part of one unrecognisable.
	in.Secrets = a.maskAll(&in.Content, &in.Extra, &in.From, &in.To, &in.Topic, &in.Stamp.EventID)
	if len(compiled.Redact) > 0 {
		redact := func(text string) string {
			text, overrun := compiled.Redact.Redact(text, budget.spent)
			if overrun != nil && !slices.ContainsFunc(matches, func(o events.Objection) bool { return o.Rule == overrun.Rule }) {
				matches = append(matches, *overrun)
			}
			return text
		}
		in.Content, in.Extra = redact(in.Content), mapStrings(in.Extra, redact)
	}
	in.Matches = budget.record(matches, in.Content+in.Extra, len(in.Secrets)+len(compiled.Redact) > 0)
	if in.Extra != "" && !jsontext.Value(in.Extra).IsValid() {
		return events.Reject(events.CodeInvalid, "payload: with their secrets masked, two fields have the same name")
	}
	if len(in.Content)+len(in.Extra) > maxMaskedBytes {
		return events.Reject(events.CodeTooLarge, "once it is masked, the payload is over %d bytes", maxMaskedBytes)
	}
	return nil
}

// mapStrings returns JSON with each string value replaced.
func mapStrings(text string, replace func(string) string) string {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(strings.NewReader(text)), jsontext.NewEncoder(&out)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return strings.TrimSpace(out.String())
		}
		if kind, read := decoder.StackIndex(decoder.StackDepth()); token.Kind() == '"' && (kind != '{' || read%2 == 0) {
			token = jsontext.String(replace(token.String()))
		}
		_ = encoder.WriteToken(token) // it follows a valid stream
	}
}
