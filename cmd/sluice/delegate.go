package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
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
