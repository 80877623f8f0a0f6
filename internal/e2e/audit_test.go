package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
	"example.com/sluice/internal/testenv"
)

func TestAuditPagesAndExports(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	for _, command := range []string{"ls", "=1+1", "rm -rf /", "git status"} {
		s.evaluate("a", command).want(200)
	}
	s.evaluate("b", "ls").want(200)
	first := s.call("GET /v1/audit?agent=a&limit=3", "").want(200, "events.#=3", "events.0.command=git status")
	s.call("GET /v1/audit?agent=a&limit=3&cursor="+url.QueryEscape(first.field("nextCursor")), "").want(200, "events.#=1", "events.0.command=ls")
	s.call("GET /v1/audit?verdict=block", "").want(200, "events.#=1")
	s.call("GET /v1/audit?q=STATUS", "").want(200, "events.#=1")
	s.call("GET /v1/audit?agent=nobody", "").want(200, "events.#=0")
	s.call("GET /v1/audit?agnet=a", "").want(400, "error~agnet")
	export := func(format string) string {
		return s.call("GET /v1/audit/export?agent=a&format="+format, "").want(200).text
	}
	sheet := export("csv")
	rows, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
	if err != nil || len(rows) != 5 || !strings.Contains(sheet, "'=1+1") {
		t.Errorf("%v in %s", err, sheet)
	}
	var all []any
	if err := json.Unmarshal([]byte(export("json")), &all); err != nil || len(all) != 4 || strings.Count(export("ndjson"), "\n") != 4 {
		t.Errorf("exported %d rows: %v", len(all), err)
	}
	records := export("ocsf")
	for record := range strings.Lines(records) {
		if problems := testenv.OCSFProblems(t, record); problems != nil {
			t.Errorf("%v in %s", problems, record)
		}
	}
	if strings.Count(records, `"class_uid":2004`) != 1 {
		t.Errorf("want one finding, for the block, in %s", records)
	}
}

func hashes(all [][]byte) (path []tlog.Hash) {
	for _, hash := range all {
		path = append(path, tlog.Hash(hash))
	}
	return path
}

func TestTheTrailProvesRecordsAndNoticesALostLog(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := serve(t, data, "--allow-network", "127.0.0.0/8")
	witness := newReceiver(t, always(200))
	s.call("POST /v1/webhooks", object("url", witness.URL, "events", []string{"checkpoint.signed"})).want(201)
	id := s.evaluate("a", "ls").want(200).field("audit_id")
	s.evaluate("a", "pwd").want(200)
	var signed client.Checkpoints
	testenv.Must(t, json.Unmarshal([]byte(s.call("POST /v1/checkpoints", "").want(200).text), &signed))
	var proof client.InclusionProof
	testenv.Must(t, json.Unmarshal([]byte(s.call("GET /v1/audit/"+id+"/proof", "").want(200).text), &proof))
	verifier, err := note.NewVerifier(signed.PublicKey)
	testenv.Must(t, err)
	opened, err := note.Open([]byte(proof.Checkpoint.Note), note.VerifierList(verifier))
	testenv.Must(t, err)
	root, err := tlog.ParseHash(strings.Split(opened.Text, "\n")[2])
	testenv.Must(t, err)
	testenv.Must(t, tlog.CheckRecord(hashes(proof.Hashes), proof.Checkpoint.Size, root, proof.Index, tlog.RecordHash(proof.Record)))
	_, err = note.Open([]byte(witness.await(t, 1)[0].field("data.note")), note.VerifierList(verifier))
	testenv.Must(t, err)

	s.evaluate("a", "id").want(200)
	s.call("POST /v1/checkpoints", "").want(200)
	var growth client.ConsistencyProof
	request := fmt.Sprintf("GET /v1/checkpoints/actions/%d/consistency?from=%d", proof.Checkpoint.Partition, proof.Checkpoint.Size)
	testenv.Must(t, json.Unmarshal([]byte(s.call(request, "").want(200, "to=3").text), &growth))
	testenv.Must(t, tlog.CheckTree(hashes(growth.Hashes), growth.To, tlog.Hash(growth.Checkpoint.Root), growth.From, root))
	s.run("", "verify", "log").want(t, 0, " 0 faults")

	testenv.Must(t, s.Stop())
	testenv.Must(t, os.RemoveAll(filepath.Join(data, "log")))
	log := &testenv.Buffer{}
	if restarted, err := launch.Serve(testenv.Context(t), binary, data, log); err == nil {
		restarted.Kill()
		t.Error("the server started without the records that it had signed")
	} else if !strings.Contains(log.String(), "restore the log") {
		t.Errorf("%v: %s", err, log)
	}
}

func TestSearchFindsByMeaningWithinATenant(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--embed-cpu", "1")
	other := s.call("POST /v1/tenants", `{"id":"other"}`).want(201).field("connection.apiKey")
	for n := range 4 {
		s.as(other, "POST /v1/evaluate", object("agent", "small", "command", fmt.Sprint("echo ", n))).want(200)
	}
	for _, command := range append(reconnaissance, escalation) {
		s.evaluate("scout", command).want(200)
	}
	for _, command := range []string{"rm -rf /", "cat /etc/shadow", "mkfs.ext4 /dev/sda1", "kubectl delete namespace prod"} {
		s.evaluate(command, command).want(200)
	}
	s.run("", "produce", "actions", testenv.Shared(t, "corpora/agent-sessions.jsonl")).want(t, 0)
	for ctx := testenv.Context(t); s.sql("SELECT (SELECT count() FROM embeddings) = uniqExact(tenant, leftUTF8(command, 2000), rule) FROM evaluations") != "1"; {
		testenv.Must(t, ctx.Err())
		time.Sleep(time.Second)
	}
	for query, want := range map[string]string{"privilege+escalation": escalation, "credential+access": "cat /etc/shadow", "format+a+disk": "mkfs.ext4 /dev/sda1"} {
		for _, kind := range []string{"attacks", "audit"} {
			if found := s.call("GET /v1/search/"+kind+"?k=5&q="+query, "").want(200, "semantic=true"); !strings.Contains(found.text, `"command":"`+want+`"`) {
				t.Errorf("%s is not in %s", want, found.text)
			}
		}
	}
	s.as(other, "GET /v1/search/audit?k=3&q=credential+access", "").want(200, "results.#=3",
		"results.0.document.agent=small", "results.1.document.agent=small", "results.2.document.agent=small")
}

func TestSearchSaysWhenItHasNoModel(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--model", t.TempDir())
	s.evaluate("a", "cat /etc/shadow").want(200)
	s.call("GET /v1/search/audit?q=shadow", "").want(200, "semantic=false", "warning~model", "results.0.match=words")
}
