package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/stream"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/processors/snapshot"
	"example.com/sluice/processors/snapshot/snapshottest"
	"example.com/sluice/replay"
	"example.com/sluice/schemas"
)

var store = flag.String("store", "", "write testdata/stored/NAME with this build, before checking all that are there")

const storedFolder = "testdata/stored"

func publishedHashes() (lines string) {
	for _, version := range schemas.Published() {
		lines += fmt.Sprintf("%x  %04d-%s.avsc\n", sha256.Sum256([]byte(version.Text)), version.ID, version.Name)
	}
	return lines
}

// writeStored makes a log whose first round has expired in every stream, and whose second is kept.
func writeStored(t *testing.T, folder string) {
	testenv.Must(t, os.MkdirAll(folder, 0o755))
	s := serve(t, t.TempDir(), oneSmallPartition...)
	everyStream(s, "first")
	s.run("", "log", "export", filepath.Join(folder, "expired.zip")).want(t, 0)
	testenv.Must(t, s.Stop())

	s = serve(t, s.Data, append(oneSmallPartition, "--retention", "1s")...)
	awaitAllExpired(s)
	testenv.Must(t, s.Stop())

	s = serve(t, s.Data, oneSmallPartition...)
	everyStream(s, "second")
	s.evaluate("a", "bash /tmp/first.sh").want(200, "allowed=false")
	s.run("", "log", "export", filepath.Join(folder, "log.zip")).want(t, 0)
	testenv.Must(t, s.Stop())

	testenv.Must(t, os.RemoveAll(filepath.Join(s.Data, "clickhouse"))) // a cache, and large
	var data bytes.Buffer
	zipped := zip.NewWriter(&data)
	testenv.Must(t, zipped.AddFS(os.DirFS(s.Data)))
	testenv.Must(t, zipped.Close())
	for name, content := range map[string]string{"data.zip": data.String(), "key.txt": s.CheckpointKey + "\n", "schemas.sha256": publishedHashes()} {
		testenv.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
}

func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	if *store != "" {
		writeStored(t, filepath.Join(storedFolder, *store))
	}
	releases, err := os.ReadDir(storedFolder)
	if err != nil || len(releases) == 0 {
		t.Fatalf("there is no stored log: %v", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { checkStored(t, filepath.Join(storedFolder, release.Name())) })
	}
}

func checkStored(t *testing.T, folder string) {
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(folder, name))
		testenv.Must(t, err)
		return content
	}
	for line := range strings.Lines(string(read("schemas.sha256"))) {
		if !strings.Contains(publishedHashes(), line) {
			t.Fatalf("schemas/published/%s was changed or removed, but stored records name it", strings.Fields(line)[1])
		}
	}
	key, file := strings.TrimSpace(string(read("key.txt"))), filepath.Join(folder, "log.zip")
	offline(t, "", "verify", "log", "--file", file, "--key", key).want(t, 0, "have expired", " 0 not yet signed", " 0 faults")
	wantReplayed(t, offline(t, "", "replay", "verify", "--json", "--file", file))
	offline(t, "", "replay", "timeline", "--file", file, "--agent", "a").want(t, 0, "bash /tmp/first.sh")

	expired, kept := openStored(t, read("expired.zip")), openStored(t, read("log.zip"))
	wantBaseIsTheFold(t, stream.Actions, expired, kept)
	wantBaseIsTheFold(t, stream.Messages, expired, kept)
	wantBaseIsTheFold(t, stream.Deliveries, expired, kept)
	wantBaseIsTheFold(t, stream.Calls, expired, kept)
	wantBaseIsTheFold(t, stream.Delegations, expired, kept)
	wantBaseIsTheFold(t, stream.Blocks, expired, kept)

	data, imported := filepath.Join(t.TempDir(), "data"), t.TempDir()
	zipped, err := zip.OpenReader(filepath.Join(folder, "data.zip"))
	testenv.Must(t, err)
	defer zipped.Close()
	testenv.Must(t, os.CopyFS(data, zipped))
	masterKey := []string{"--master-key-file", filepath.Join(data, "master.key")}
	offline(t, "", append([]string{"log", "import", "--data", imported, file}, masterKey...)...).want(t, 0)
	for _, data := range []string{data, imported} {
		s := serve(t, data, append(masterKey, "--on-demand", "--embed-cpu", "0")...)
		wantRemembered(s, "first")
		wantRemembered(s, "second")
		s.run("", "verify", "log", "--no-sql", "--key", key).want(t, 0, " 0 faults")
		wantReplayed(t, s.run("", "replay", "verify", "--json"))
		s.Kill()
	}
}

// wantReplayed lets only the records of another rule version come out otherwise.
func wantReplayed(t *testing.T, o outcome) {
	t.Helper()
	var report struct {
		Differences []replay.Difference
		Streams     []replay.Tally
	}
	if err := json.Unmarshal([]byte(o.stdout), &report); err != nil || len(report.Streams) == 0 {
		t.Fatalf("%v in %s%s", err, o.stdout, o.stderr)
	}
	for _, difference := range report.Differences {
		if difference.RuleVersion == "" {
			t.Errorf("%s is decided otherwise, though its rule version is the same: %s", difference.AuditID, difference.Fields)
		}
	}
	for _, tally := range report.Streams {
		if tally.Expired > 0 && tally.Records == 0 {
			t.Errorf("nothing was replayed after the base of %s", tally.Stream)
		}
	}
}

func openStored(t *testing.T, file []byte) *stream.Log {
	log, _, err := stream.OpenArchive(bytes.NewReader(file), int64(len(file)))
	testenv.Must(t, err)
	return log
}

// wantBaseIsTheFold catches a renamed field of a state, which would open as empty. It decides nothing, so no rule affects it.
func wantBaseIsTheFold[I, V any](t *testing.T, p *stream.Processor[I, V], expired, kept *stream.Log) {
	t.Helper()
	ctx, folded := testenv.Context(t), stream.NewMachine(p, 0)
	opened, cut, err := stream.FirstMachine(ctx, kept, p, 0)
	if err != nil || cut.Seq == 0 {
		t.Fatalf("%s has no base: %v", p.Name, err)
	}
	testenv.Must(t, stream.Walk(ctx, expired, p.Stream, 0, stream.Cursor{}, cut.Start(), nil, func(records []stream.Record[V]) error {
		for _, record := range records {
			folded.Evolve(record.Verdict, record.Hash)
		}
		return nil
	}))
	saved := func(m *stream.Machine[I, V]) any {
		state := snapshottest.Copy(m.State().(snapshot.State), p.New().(snapshot.State))
		return []any{state, m.Link(new(I), 0, 0)}
	}
	if !reflect.DeepEqual(saved(opened), saved(folded)) {
		t.Errorf("the base of %s no longer opens as the state that its records give", p.Name)
	}
}

func TestADataFolderOfALaterReleaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	for name, text := range map[string]string{"format": "\uFEFF2\r\n", client.FileName: "{}"} {
		testenv.Must(t, os.WriteFile(filepath.Join(data, name), []byte(text), 0o600))
	}
	offline(t, "", "serve", "--data", data).want(t, 3, "written by a newer Sluice", "its format is 2")
	if left, _ := filepath.Glob(filepath.Join(data, "[a-z]*")); len(left) != 2 {
		t.Errorf("the folder now has %v", left)
	}
}
