package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/internal/terminal"
	"example.com/sluice/processors/delegation/ca2a"
)

// delegationCommands are top-level commands.
type delegationCommands struct {
	Delegate    delegateCommand               `cmd:"" group:"Delegation" help:"Make cA2A keys and credentials, use them, and see what was done under them."`
	Trusts      resourceCommands[trustFields] `cmd:"" group:"Delegation" help:"The roots that chains may start from, each with its local policy."`
	Revocations freezesCommand                `cmd:"" group:"Delegation" help:"The credentials that have been revoked."`
}

type delegateCommand struct {
	Keygen  delegateKeygenCommand  `cmd:"" help:"Write a new private key, and print its public key."`
	Issue   delegateIssueCommand   `cmd:"" help:"Print a chain with a new credential."`
	Revoke  delegateRevokeCommand  `cmd:"" help:"Revoke a credential, and so all that descend from it."`
	Seal    delegateSealCommand    `cmd:"" help:"Encrypt a payload to a channel key, and print it as base64url."`
	Open    delegateOpenCommand    `cmd:"" help:"Decrypt a sealed payload."`
	Trace   delegateTraceCommand   `cmd:"" help:"Print a lineage with a new signed TRACE record."`
	Present delegatePresentCommand `cmd:"" help:"Ask the server to use a capability under a chain. Exits 0 allow, 1 block."`
	Show    delegateShowCommand    `cmd:"" help:"Show credentials as a tree, with all that was done under them."`
}

type trustFields struct {
	Name               *string  `json:"name,omitzero" help:"What people call it."`
	Key                *string  `json:"key,omitzero" placeholder:"HEX" help:"The root's public key."`
	Allow              []string `json:"allow,omitzero" sep:"none" placeholder:"CAPABILITY" help:"Allow only these. Give it once for each; together they replace the list."`
	MaxDepth           *int     `json:"maxDepth,omitzero" placeholder:"N" help:"The deepest credential. The default is 8."`
	RequireAttestation *string  `json:"requireAttestation,omitzero" placeholder:"LEVEL" help:"What callers must offer: none, any or hardware."`
	SevSnpRoots        *string  `json:"sevSnpRoots,omitzero" placeholder:"FILE" help:"Certificates that vouch for SEV-SNP evidence, in PEM."`
	TdxRoots           *string  `json:"tdxRoots,omitzero" placeholder:"FILE" help:"Likewise for TDX."`
	TpmRoots           *string  `json:"tpmRoots,omitzero" placeholder:"FILE" help:"Likewise for TPMs."`
}

func (f trustFields) body() (_ any, err error) {
	for _, file := range []*string{f.SevSnpRoots, f.TdxRoots, f.TpmRoots} {
		if events.Value(file) != "" && err == nil {
			*file, err = readText(*file)
		}
	}
	return f, err
}

type delegateKeygenCommand struct {
	Channel bool   `help:"Make an X25519 key that payloads are sealed to, not an Ed25519 key that signs."`
	File    string `arg:"" help:"Where to write it, as PKCS #8 PEM. It must not exist."`
}

func (c *delegateKeygenCommand) Run() error {
	_, signing, signingErr := ed25519.GenerateKey(rand.Reader)
	channel, channelErr := ca2a.NewChannelKey(rand.Reader)
	if err := cmp.Or(signingErr, channelErr); err != nil {
		return err
	}
	key, public := any(signing), ca2a.PublicKey(signing)
	if c.Channel {
		key, public = channel, ca2a.ChannelPublicKey(channel)
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(c.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), file.Close()); err != nil {
		return err
	}
	fmt.Println(public)
	return nil
}

// readPrivateKey reads PKCS #8 PEM, or the key's 32 bytes in hex, from which raw makes it.
func readPrivateKey[Key any](path, kind string, raw func([]byte) (Key, error)) (key Key, err error) {
	text, err := readText(path)
	if err != nil {
		return key, err
	}
	if seed, err := hex.DecodeString(strings.TrimSpace(text)); err == nil && len(seed) == 32 {
		return raw(seed)
	}
	if block := events.FirstPEM(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s is not an %s private key, as PKCS #8 PEM or 64 hex digits", path, kind)
}

func readSigningKey(path string) (ed25519.PrivateKey, error) {
	return readPrivateKey(path, "Ed25519", func(seed []byte) (ed25519.PrivateKey, error) { return ed25519.NewKeyFromSeed(seed), nil })
}

// readParsed reads a file of the profile's. With no path it returns the zero value.
func readParsed[T any](path string, parse func([]byte) (T, error)) (parsed T, err error) {
	if path == "" {
		return parsed, nil
	}
	text, err := readText(path)
	if err == nil {
		if parsed, err = parse([]byte(text)); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	return parsed, err
}

// chainFlags name a signing key and a chain.
type chainFlags struct {
	Key   string `required:"" placeholder:"FILE" help:"Your private key."`
	Chain string `placeholder:"FILE" help:"The chain that was issued to you."`
}

func (f *chainFlags) read() (ed25519.PrivateKey, ca2a.Chain, error) {
	key, keyErr := readSigningKey(f.Key)
	chain, err := readParsed(f.Chain, ca2a.ParseChain)
	return key, chain, cmp.Or(keyErr, err)
}

// unixTime is a flag that takes Unix seconds, as cA2A writes them, or RFC 3339.
type unixTime int64

func (t *unixTime) UnmarshalText(text []byte) error {
	if seconds, err := strconv.ParseUint(string(text), 10, 63); err == nil {
		*t = unixTime(seconds)
		return nil
	}
	parsed, err := events.ParseTime(string(text))
	if *t = unixTime(parsed.Unix()); err != nil {
		return fmt.Errorf("%w, or Unix seconds", err)
	}
	return nil
}

type delegateIssueCommand struct {
	chainFlags
	Subject   string        `required:"" placeholder:"HEX" help:"The public key of the one who gets the credential."`
	Scope     []string      `required:"" placeholder:"CAPABILITY" help:"What it grants. Give it once for each, or with commas."`
	ID        string        `help:"Its id. The default is random."`
	NotBefore *unixTime     `placeholder:"TIME" help:"When it starts."`
	NotAfter  *unixTime     `placeholder:"TIME" xor:"end" help:"When it ends."`
	TTL       time.Duration `name:"ttl" xor:"end" help:"How long it lasts from now, such as 15m. With neither, it never ends."`
}

func (c *delegateIssueCommand) Run() error {
	key, chain, err := c.read()
	if err != nil {
		return err
	}
	for i, capability := range c.Scope {
		c.Scope[i] = strings.TrimSpace(capability)
	}
	grant := ca2a.Credential{
		ID: cmp.Or(c.ID, "cred-"+strings.ToLower(rand.Text()[:20])), Subject: strings.ToLower(c.Subject), Scope: c.Scope,
		NotBefore: (*int64)(c.NotBefore), NotAfter: (*int64)(c.NotAfter),
	}
	if c.TTL != 0 {
		grant.NotAfter = new(time.Now().Add(c.TTL).Unix())
	}
	if chain, err = chain.Issue(key, grant); err != nil {
		return err
	}
	return printJSON(chain)
}

type delegateRevokeCommand struct {
	outputFlags
	Key        string `placeholder:"FILE" help:"Sign with the key that issued it or an ancestor. Without one, the tenant revokes it on its own word."`
	Chain      string `placeholder:"FILE" help:"A chain that holds it."`
	Reason     string `help:"Why."`
	Offline    bool   `help:"Print a snapshot with the signed statement, and tell no server."`
	Credential string `arg:"" optional:"" help:"Its digest, or its id in the chain. The default is the chain's last."`
}

func (c *delegateRevokeCommand) Run(ctx context.Context, g *globals) error {
	chain, err := readParsed(c.Chain, ca2a.ParseChain)
	if err != nil {
		return err
	}
	digest, at := c.Credential, len(chain)-1
	if digest != "" {
		at = slices.IndexFunc(chain, func(link ca2a.Credential) bool { return link.ID == digest || link.Digest() == digest })
	}
	if at >= 0 {
		digest = chain[at].Digest()
	} else if c.Chain != "" || !ca2a.IsDigest(digest) {
		return errors.New("name a credential by its digest, or give a --chain that holds it")
	}
	if c.Key == "" && c.Offline {
		return errors.New("--offline needs a --key to sign with")
	}
	revocation := events.Revocation{RevokedDigest: digest, Reason: c.Reason}
	if c.Key != "" {
		key, err := readSigningKey(c.Key)
		if err != nil {
			return err
		}
		s := ca2a.Revoke(key, digest, time.Now().Unix())
		if at >= 0 && !slices.ContainsFunc(chain[:at+1], func(link ca2a.Credential) bool { return link.Issuer == s.Revoker }) {
			return errors.New("the key issued neither that credential nor one before it, so its revocation would not count")
		}
		if c.Offline {
			return printJSON(ca2a.Snapshot{AsOf: s.IssuedAt, Revocations: []ca2a.Revocation{s}})
		}
		revocation.Type, revocation.Revoker, revocation.IssuedAt, revocation.Signature = s.Type, s.Revoker, &s.IssuedAt, s.Signature
	}
	return c.show(ctx, g, http.MethodPost, "/v1/revocations", revocation)
}

func readBytes(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

type delegateSealCommand struct {
	To   string `required:"" placeholder:"HEX" help:"The recipient's channel key."`
	File string `arg:"" optional:"" help:"The payload. The default is standard input."`
}

func (c *delegateSealCommand) Run() error {
	payload, err := readBytes(c.File)
	if err != nil {
		return err
	}
	sealed, err := ca2a.Seal(rand.Reader, c.To, payload, nil)
	if err == nil {
		_, err = fmt.Println(base64.RawURLEncoding.EncodeToString(sealed))
	}
	return err
}

type delegateOpenCommand struct {
	Key  string `required:"" placeholder:"FILE" help:"The private channel key."`
	File string `arg:"" optional:"" help:"The sealed payload, as base64url. The default is standard input."`
}

func (c *delegateOpenCommand) Run() error {
	key, keyErr := readPrivateKey(c.Key, "X25519", ecdh.X25519().NewPrivateKey)
	if keyErr != nil {
		return keyErr
	}
	text, err := readText(c.File)
	if err != nil {
		return err
	}
	var sealed ca2a.Bytes
	if err := sealed.UnmarshalText([]byte(strings.Join(strings.Fields(text), ""))); err != nil {
		return err
	}
	payload, err := ca2a.Open(key, sealed, nil)
	if err == nil {
		_, err = io.Copy(os.Stdout, terminal.FilterFor(os.Stdout, bytes.NewReader(payload)))
	}
	return err
}

type delegateTraceCommand struct {
	chainFlags
	Lineage string `placeholder:"FILE" help:"The records of the delegates before you."`
	Subject string `required:"" placeholder:"URI" help:"Your spiffe:// or did: name."`
	Model   string `required:"" placeholder:"PROVIDER/ID" help:"The model that you run."`
	Image   string `required:"" placeholder:"LABEL" help:"What names the software that you run."`
	Policy  string `required:"" placeholder:"FILE" help:"The policy that you enforce. Its hash is recorded."`
}

func (c *delegateTraceCommand) Run() error {
	key, chain, err := c.read()
	lineage, lineageErr := readParsed(c.Lineage, ca2a.ParseLineage)
	policy, policyErr := readBytes(c.Policy)
	if err = cmp.Or(err, lineageErr, policyErr); err != nil {
		return err
	}
	provider, model, ok := strings.Cut(c.Model, "/")
	if !ok || len(chain) == 0 {
		return errors.New("give --chain, and --model as PROVIDER/ID")
	}
	claims := ca2a.SoftwareTrace(c.Subject, provider, model, c.Image, fmt.Sprintf("sha256:%x", sha256.Sum256(policy)))
	if lineage, err = lineage.Append(key, chain, claims, time.Now().Unix()); err != nil {
		return err
	}
	text, err := json.Marshal(lineage, json.Deterministic(true))
	if err != nil {
		return err
	}
	return printJSON(jsontext.Value(text))
}
