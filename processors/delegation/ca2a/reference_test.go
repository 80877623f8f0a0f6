package ca2a_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/delegation/ca2a"
	"example.com/sluice/processors/delegation/ca2a/ca2atest"
)

const now = 1_800_000_000

var (
	callee = call{
		Now: now, Roots: []string{ca2atest.Public("root")}, Secret: strings.Repeat("01", 32), Key: strings.Repeat("02", 32),
		Allow: []string{"read"}, Attestation: ca2a.RequireNone, Message: jsontext.Value("null"),
	}
	chain = ca2atest.Chain("c", "root", "a", "b")
)

type removed struct{}

// edited returns JSON with the value at a path replaced.
func edited(text []byte, path []string, value any) []byte {
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		panic(err)
	}
	at := document
	for i, step := range path {
		switch container := at.(type) {
		case []any:
			n := ca2atest.Must(strconv.Atoi(step))
			if at = container[n]; i == len(path)-1 {
				container[n] = value
			}
		case map[string]any:
			if at = container[step]; i == len(path)-1 {
				container[step] = value
				maps.DeleteFunc(container, func(_ string, v any) bool { return v == removed{} })
			}
		}
	}
	return ca2atest.Must(json.Marshal(document))
}

// mutants returns a document with each of its values in turn removed, or replaced by one of another kind.
func mutants(text []byte) (all [][]byte) {
	decoder, paths := jsontext.NewDecoder(bytes.NewReader(text)), map[jsontext.Pointer]bool{}
	for _, err := decoder.ReadToken(); err == nil; _, err = decoder.ReadToken() {
		paths[decoder.StackPointer()] = true
	}
	delete(paths, "")
	for _, pointer := range slices.Sorted(maps.Keys(paths)) {
		for _, value := range []any{removed{}, nil, "", "x", 0, -1, jsontext.Value("1.5"), jsontext.Value("9007199254740992"), []any{}, map[string]any{}} {
			all = append(all, edited(text, slices.Collect(pointer.Tokens()), value))
		}
	}
	return all
}

// fullRequest uses every field.
func fullRequest(capability string, change func(*ca2a.Offer)) []byte {
	offer, key := callee.callee().Offer("nonce", now, [16]byte{}), ca2atest.Must(ca2a.NewChannelKey(rand.Reader))
	own := &ca2a.Offer{ChannelKey: ca2a.ChannelPublicKey(key), Report: ca2a.SoftwareReport(ca2a.ChannelPublicKey(key), offer.Challenge)}
	own.Report.Role = ca2a.RoleCaller
	change(own)
	request := &ca2a.Request{
		Chain: chain, Capability: capability, RecordID: "r<\u2028>", ParentRecordHash: new(""), Offer: own,
		Sealed: ca2atest.Must(ca2a.Seal(rand.Reader, offer.ChannelKey, []byte("from Sluice"), nil)),
	}
	if err := request.Prove(ca2atest.Key("b"), offer, key); err != nil {
		panic(err)
	}
	return ca2atest.Encode(request)
}

func lineageOf(chain ca2a.Chain, claims ca2a.Trace) (lineage ca2a.Lineage) {
	for _, name := range []string{"a", "b"}[:len(chain)] {
		lineage = ca2atest.Must(lineage.Append(ca2atest.Key(name), chain, claims, now))
	}
	return lineage
}

var claims = ca2a.SoftwareTrace("spiffe://example.com/agent", "provider", "model", "image", "sha256:"+strings.Repeat("0", 64))

type audit struct {
	Root     string `json:"root"`
	Chain    string `json:"chain"`
	Snapshot string `json:"snapshot"`
	Lineage  string `json:"lineage"`
}

func (a audit) run() error {
	chain, err := ca2a.ParseChain([]byte(a.Chain))
	var snapshot *ca2a.Snapshot
	if err == nil && a.Snapshot != "" {
		snapshot, err = ca2a.ParseSnapshot([]byte(a.Snapshot))
	}
	if err == nil {
		err = (&ca2a.Verifier{Roots: []string{a.Root}, MaxDepth: 8, Revoked: snapshot.Revoked(nil)}).Verify(chain, now)
	}
	if err != nil || a.Lineage == "" {
		return err
	}
	lineage, err := ca2a.ParseLineage([]byte(a.Lineage))
	if err != nil {
		return err
	}
	return lineage.Verify(chain, now, nil)
}

func jsonOf(value any) string { return string(ca2atest.Must(json.Marshal(value))) }

// ourAudits starts with three that pass.
func ourAudits() []audit {
	root := callee.Roots[0]
	windowed := ca2atest.Must(chain.Issue(ca2atest.Key("b"), ca2a.Credential{
		ID: "<\u2028\x00\x7f😀>", Subject: root, Scope: []string{"read"}, NotBefore: new(int64(0)), NotAfter: new(int64(now)),
	}))
	snapshot := func(revoker string) string {
		return jsonOf(ca2a.Snapshot{AsOf: now, Revocations: []ca2a.Revocation{ca2a.Revoke(ca2atest.Key(revoker), chain[1].Digest(), now)}})
	}
	lineage := jsonOf(lineageOf(chain, claims))
	audits := []audit{
		{root, jsonOf(windowed), "", ""}, {root, jsonOf(chain), snapshot("b"), ""}, {root, jsonOf(chain), "", lineage},
		{root, jsonOf(chain), snapshot("a"), ""}, {root, jsonOf(chain[:1]), "", lineage}, {root, jsonOf(ca2atest.Chain("d", "root", "a", "b")), "", lineage},
		{root, jsonOf(chain), "", jsonOf(lineageOf(chain, claims)[1:])},
		{"", strings.Replace(jsonOf(chain), `"c0"`, `"\ud800"`, 1), "", ""}, {root, strings.Replace(jsonOf(chain), `"depth":0`, `"depth":-0`, 1), "", ""},
	}
	for _, mutant := range mutants([]byte(jsonOf(windowed))) {
		audits = append(audits, audit{Root: root, Chain: string(mutant)})
	}
	for _, mutant := range mutants([]byte(snapshot("root"))) {
		audits = append(audits, audit{Root: root, Chain: jsonOf(chain), Snapshot: string(mutant)})
	}
	// These are signed again, so that only their shape can be at fault.
	for _, mutant := range mutants([]byte(jsonOf(lineageOf(chain[:1], claims)[0]))) {
		body := jsontext.Value(edited(mutant, []string{"signature"}, removed{}))
		_ = body.Canonicalize()
		signed := edited(body, []string{"signature"}, base64.RawURLEncoding.EncodeToString(ed25519.Sign(ca2atest.Key("a"), body)))
		audits = append(audits, audit{Root: root, Chain: jsonOf(chain[:1]), Lineage: "[" + string(signed) + "]"})
	}
	return audits
}

// ourCalls starts with one that passes.
func ourCalls() (calls []call) {
	add := func(message []byte, attestation string) {
		c := callee
		c.Message, c.Attestation = message, attestation
		calls = append(calls, c)
	}
	full := fullRequest("read", func(*ca2a.Offer) {})
	add(full, ca2a.RequireAny)
	add(full, ca2a.RequireHardware)
	for _, capability := range []string{"write", `it's`, `'"\`, "\t\x00\x7f\u00a0é\u2028\U000e0001😀"} {
		add(fullRequest(capability, func(*ca2a.Offer) {}), ca2a.RequireNone)
	}
	add(fullRequest("read", func(o *ca2a.Offer) { o.Report.Platform = ca2a.TDX }), ca2a.RequireNone)
	for _, mutant := range mutants(full) {
		// The reference makes text of whatever an offer holds. Here anything else is malformed.
		metadata := ca2atest.Must(ca2a.MetadataOf(mutant))
		if _, err := ca2a.ParseOffer(metadata[ca2a.KeyOffer]); err == nil || metadata[ca2a.KeyOffer].Kind() != '{' {
			add(mutant, ca2a.RequireNone)
		}
	}
	return calls
}

func TestReference(t *testing.T) {
	python := testenv.Tool(t, testenv.Path(".tools", "python", "bin", "python"))
	calls, audits := ourCalls(), ourAudits()
	if _, err := os.Stat(testenv.Path("..", "shared")); err == nil {
		eachVector(t, "requests.json", func(_ *testing.T, c call, _ string) { calls = append(calls, c) })
	}
	command := exec.CommandContext(testenv.Context(t), python, "testdata/reference.py")
	command.Stdin, command.Stderr = strings.NewReader(jsonOf(map[string]any{"callee": callee, "calls": calls, "audits": audits})), t.Output()
	output, err := command.Output()
	testenv.Must(t, err)
	var theirs struct {
		Calls  []handled
		Audits []string
		Own    struct {
			Audit   audit `json:",embed"`
			Message jsontext.Value
			Binding string
		}
	}
	testenv.Must(t, json.Unmarshal(output, &theirs, looseNames))
	t.Logf("%d calls and %d audits", len(calls), len(audits))

	t.Run("it accepts ours", func(t *testing.T) {
		wantJSON(t, []any{theirs.Calls[0].Code, theirs.Calls[0].Plaintext, theirs.Audits[:4]}, []any{"OK", hex.EncodeToString([]byte("from Sluice")), []string{"OK", "OK", "OK", ca2a.Revoked}})
	})
	t.Run("we accept its own", func(t *testing.T) {
		c, own := callee, theirs.Own.Audit
		c.Message, c.Roots, c.Attestation = theirs.Own.Message, []string{own.Root}, ca2a.RequireAny
		got := c.handle()
		wantJSON(t, []string{got.Code, got.Plaintext}, []string{"OK", hex.EncodeToString([]byte("from the reference"))})
		wantCode(t, own.run(), ca2a.Revoked)
		own.Snapshot = ""
		wantCode(t, own.run(), "OK")
		report := ca2a.Report{Platform: ca2a.SEVSNP, Role: ca2a.RoleCaller, PublicKey: "key", Nonce: "nonce"}
		wantJSON(t, fmt.Sprintf("%x", report.Binding()), theirs.Own.Binding)
	})
	t.Run("both give the same codes and records", func(t *testing.T) {
		for i, c := range calls {
			if got, want := jsonOf(c.handle()), jsonOf(theirs.Calls[i]); got != want {
				t.Errorf("%s\ngot  %s\nwant %s", c.Message, got, want)
			}
		}
		for i, a := range audits {
			if err := a.run(); codeOf(err) != theirs.Audits[i] {
				t.Errorf("%+v\ngot %v, want %s", a, err, theirs.Audits[i])
			}
		}
	})
}
