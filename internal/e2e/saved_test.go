package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/testenv"
)

// The events package tries each way of saving. This shows that each reader of files goes through it.
func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	saved := func(name, text string, ways ...string) string {
		for _, way := range append(ways, "blank lines", "UTF-16") {
			text = testenv.Savings[way](text)
		}
		return written(t, name, text)
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		return string(text)
	}
	source := httptest.NewTLSServer(nil) // for its certificate
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	testenv.Must(t, err)
	inPEM := func(kind string, der []byte) string {
		return saved("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "indented")
	}

	flags := []string{"--on-demand", "--embed-cpu", "0", "--partitions", "1"}
	first := serve(t, t.TempDir(), flags...)
	first.Kill()
	s := serve(t, first.Data, append(flags, "--master-key-file", saved("master.key", read(filepath.Join(first.Data, "master.key"))),
		"--tls-cert", inPEM("CERTIFICATE", source.Certificate().Raw), "--tls-key", inPEM("PRIVATE KEY", key))...)
	if s.APIKey != first.APIKey {
		t.Error("the master key was read as another")
	}
	copied := filepath.Dir(saved(client.FileName, read(filepath.Join(s.Data, client.FileName))))
	offline(t, testenv.Savings["UTF-16"]("rm -rf /\n"), "eval", "--data", copied, "-").want(t, 1)

	const action, pack = `{"command": "deploy"}` + "\n", "rules:\n  - {id: no, verdict: block, reason: No., safer: Ask., run: [deploy], must: [deploy], must_not: [ls]}\n"
	offline(t, "", "check", "--json", "--pack", saved("pack.yaml", pack), saved("actions.jsonl", action)).want(t, 0, `"verdict":"block"`)
	s.run("", "policy", "apply", "--yes", saved("policy.yaml", "pipelines:\n  - name: café\n")).want(t, 0, "café")

	k := newKeyring(t)
	issued := offline(t, "", "delegate", "issue", "--key", saved("key.pem", read(k.path("alice")), "indented"),
		"--chain", saved("chain.json", read(k.path("alice.json"))), "--scope", "read", "--subject", k.public["bob"]).want(t, 0).stdout
	if !strings.Contains(issued, `"depth":1`) {
		t.Errorf("the chain is %s", issued)
	}
	offline(t, "", "verify", "lace", "--json", "--keys", saved("keys.json", object("a", authorPublic)), saved("lace.jsonl", signBlock(t, "a", "1").text)).want(t, 0, `"valid":1`)
}
