package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func folderContent(dir string) map[string]string {
	files := map[string]string{}
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return files
}

func deleteRecords(t *testing.T, client *kgo.Client, topic string, before int64) error {
	offsets := kadm.Offsets{topic: {0: {Topic: topic, At: before}}}
	return must(kadm.NewClient(client).DeleteRecords(testContext(t), offsets)).Error()
}

func numbered(n int) (values []string) {
	for i := range n {
		values = append(values, fmt.Sprintf("secret-%d", i))
	}
	return values
}

func TestTrimmedRecordsLeaveTheDiskAndOffsetsNeverRunBack(t *testing.T) {
	values := numbered(8)
	for _, stop := range []string{"clean", "kill"} {
		for _, before := range []int64{1, 3, 7, 8, -1} {
			t.Run(fmt.Sprint(stop, before), func(t *testing.T) {
				dir := t.TempDir()
				restart := func() (string, func()) {
					if stop == "kill" {
						return startVictim(t, "broker", dir)
					}
					b := startBroker(t, dir)
					return b.Addr(), b.Close
				}
				addr, end := restart()
				provision(t, addr)
				client := connect(t, addr, admin, kgo.ProducerBatchCompression(kgo.NoCompression()))
				put(t, client, "work", values...)
				if err := deleteRecords(t, client, "work", 9); !errors.Is(err, kerr.OffsetOutOfRange) {
					t.Fatalf("trimming past the end gave %v", err)
				}
				check(t, deleteRecords(t, client, "work", before))
				start := before
				if before == -1 {
					start = 8
				}
				disk := fmt.Sprint(folderContent(dir))
				for i, value := range values {
					if onDisk := strings.Contains(disk, value); onDisk != (int64(i) >= start) {
						t.Errorf("offset %d on disk: %v", i, onDisk)
					}
				}
				for range 2 {
					wantLog(t, addr, "work", start, values[start:]...)
					end()
					addr, end = restart()
				}
				if offset := put(t, connect(t, addr, admin), "work", "next"); offset != 8 {
					t.Fatalf("the next record got offset %d", offset)
				}
				end()
				addr, _ = restart()
				wantLog(t, addr, "work", start, append(values[start:8:8], "next")...)
			})
		}
	}
}

func TestRetentionAppliesOnlyWhereItIsSet(t *testing.T) {
	b := provisionedBroker(t)
	client := connect(t, b.Addr(), admin)
	put(t, client, "out", "a", "b")
	put(t, client, "work", "a")
	check(t, b.store.applyRetention(time.Now()))
	wantLog(t, b.Addr(), "out", 0, "a", "b")
	check(t, b.store.applyRetention(time.Now().AddDate(1, 0, 0)))
	b.Close()
	b = startBroker(t, b.store.dir)
	wantLog(t, b.Addr(), "out", 2)
	wantLog(t, b.Addr(), "work", 0, "a")
}

// storedLog returns the folder of a stopped broker with segments 0, 3 and 6 of
// "work", the last with two batches, and two committed offsets.
func storedLog(t *testing.T, clean bool) string {
	dir := t.TempDir()
	addr, kill := startVictim(t, "broker", dir)
	provision(t, addr)
	client := connect(t, addr, admin)
	put(t, client, "work", numbered(8)...)
	commit(t, client, 1)
	commit(t, client, 2)
	kill()
	if clean {
		startBroker(t, dir).Close()
	}
	return dir
}

func commit(t *testing.T, client *kgo.Client, offset int64) {
	check(t, kadm.NewClient(client).CommitAllOffsets(testContext(t), "sluice", kadm.Offsets{"work": {0: {Topic: "work", At: offset}}}))
}

func copyFolder(t *testing.T, from string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(from)))
	return dir
}

func editFile(edit func([]byte) []byte) func(string) error {
	return func(path string) error { return os.WriteFile(path, edit(must(os.ReadFile(path))), 0o600) }
}

func flip(at int) func(string) error {
	return editFile(func(data []byte) []byte {
		data[(at+len(data))%len(data)] ^= 1
		return data
	})
}

func cut(n int) func(string) error {
	return editFile(func(data []byte) []byte { return data[:max(len(data)-n, 0)] })
}

func TestDamageStopsStartUpAndChangesNothing(t *testing.T) {
	const work = "partitions/work-0/"
	logs := map[bool]string{false: storedLog(t, false), true: storedLog(t, true)}
	batch := len(must(os.ReadFile(filepath.Join(logs[true], work+"6.dat")))) / 2
	for name, c := range map[string]struct {
		clean bool
		file  string
		harm  func(path string) error
		want  string
	}{
		"bit in the first batch":     {false, work + "0.dat", flip(70), "0.dat, byte 0"},
		"bit in the last batch":      {false, work + "6.dat", flip(-1), fmt.Sprint("6.dat, byte ", batch)},
		"bit in the last length":     {false, work + "6.dat", flip(batch + 9), fmt.Sprint("6.dat, byte ", batch)},
		"bit in an offset":           {false, work + "3.dat", flip(batch + 7), fmt.Sprint("3.dat, byte ", batch)},
		"first segment missing":      {false, work + "0.dat", os.Remove, "offsets 0 to 2 are missing"},
		"middle segment missing":     {false, work + "3.dat", os.Remove, "offsets 3 to 5 are missing"},
		"middle segment cut":         {false, work + "3.dat", cut(5), "3.dat"},
		"last segment emptied":       {false, work + "6.dat", cut(1000), "ends at offset 6, but had reached 8"},
		"cut after a clean stop":     {true, work + "6.dat", cut(5), "ends at offset 7, but had reached 8"},
		"last segment missing":       {true, work + "6.dat", os.Remove, "ends at offset 6"},
		"partition missing":          {true, work, os.RemoveAll, "work-0"},
		"topics missing":             {true, "topics.json", os.Remove, "topics.json"},
		"marker of a log missing":    {false, "meta.json", os.Remove, "meta.json"},
		"bit in a commit":            {false, "groups.log", flip(20), "groups.log, byte 0"},
		"bit in a commit's length":   {false, "groups.log", flip(2), "groups.log, byte 0"},
		"bounds that cannot be read": {true, boundsFile, cut(1), boundsFile},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyFolder(t, logs[c.clean])
			check(t, c.harm(filepath.Join(dir, c.file)))
			before := folderContent(dir)
			_, err := StartBroker(brokerConfig(dir))
			wantError(t, err, c.want)
			if !maps.Equal(before, folderContent(dir)) {
				t.Error("the folder changed")
			}
		})
	}
}

// forgetMark makes "work" look as if none of it had been synced.
func forgetMark(t *testing.T, dir string) {
	check(t, os.Remove(must(filepath.Glob(filepath.Join(dir, "partitions/work-0/synced-*")))[0]))
}

func TestPowerCutExcusesOnlyWhatWasNotSynced(t *testing.T) {
	log := storedLog(t, false)
	batch := len(must(os.ReadFile(filepath.Join(log, "partitions/work-0/6.dat")))) / 2
	blank := editFile(func(data []byte) []byte {
		clear(data[batch:])
		return data
	})
	for name, c := range map[string]struct {
		file string
		harm func(path string) error
		kept int // or -1 if no power cut does this
	}{
		"sector never written":     {"6.dat", blank, 7},
		"several batches lost":     {"6.dat", cut(1000), 6},
		"rolled segment cut":       {"3.dat", cut(5), 5},
		"rolled segment not there": {"3.dat", os.Remove, 3},
		"rolled segment blank":     {"3.dat", blank, 4},
		"flipped bit":              {"6.dat", flip(-1), -1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyFolder(t, log)
			check(t, c.harm(filepath.Join(dir, "partitions/work-0", c.file)))
			_, err := StartBroker(brokerConfig(dir))
			wantError(t, err, "the log is damaged")

			forgetMark(t, dir)
			if c.kept < 0 {
				_, err := StartBroker(brokerConfig(dir))
				wantError(t, err, "the log is damaged")
				return
			}
			check(t, editFile(func(data []byte) []byte { return append(data, make([]byte, 100)...) })(filepath.Join(dir, "groups.log")))
			b := startBroker(t, dir)
			put(t, connect(t, b.Addr(), admin), "work", "next")
			b.Close()
			wantLog(t, startBroker(t, dir).Addr(), "work", 0, append(numbered(c.kept), "next")...)
		})
	}
}

func TestWritesCutShortByACrashAreDropped(t *testing.T) {
	dir := storedLog(t, false)
	forgetMark(t, dir)
	check(t, cut(5)(filepath.Join(dir, "partitions/work-0/6.dat")))
	check(t, cut(5)(filepath.Join(dir, "groups.log")))
	addr, kill := startVictim(t, "broker", dir)
	client := connect(t, addr, admin)
	put(t, client, "work", "next")
	commit(t, client, 5)
	kill()

	b := startBroker(t, dir)
	wantLog(t, b.Addr(), "work", 0, append(numbered(7), "next")...)
	if got := must(kadm.NewClient(connect(t, b.Addr(), admin)).FetchOffsets(testContext(t), "sluice"))["work"][0].At; got != 5 {
		t.Errorf("the committed offset is %d", got)
	}
}

func TestEveryFlippedBitIsDamageAndEveryCutIsNot(t *testing.T) {
	var data []byte
	whole := map[int]bool{0: true}
	for offset := range int64(3) {
		data = append(data, testBatch{offset: 2 * offset, values: []string{"one", "two"}}.encode()...)
		whole[len(data)] = true
	}
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, fault := checkSegment(flipped, 0, bounds{}, 0); fault == nil {
			t.Errorf("bit %d of byte %d went unnoticed", bit%8, bit/8)
		}
	}
	kept := 0
	for size := range len(data) + 1 {
		if whole[size] {
			kept = size
		}
		if seg, fault := checkSegment(data[:size], 0, bounds{}, 0); fault != nil || seg.whole != kept {
			t.Errorf("cut at %d: kept %d bytes, want %d; fault %v", size, seg.whole, kept, fault)
		}
	}
}

func TestAnyRunOfWritesTrimsAndRestartsKeepsTheLog(t *testing.T) {
	seeded(t, 10, func(rt *rapid.T) {
		b := provisionedBroker(t)
		defer func() { b.Close() }()
		var (
			start  int
			values []string
		)
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 3), 12, 12).Draw(rt, "steps") {
			client := connect(t, b.Addr(), admin)
			switch step {
			case 0:
				b.Close()
				b = startBroker(t, b.store.dir)
			case 1:
				start = rapid.IntRange(start, len(values)).Draw(rt, "trim")
				check(t, deleteRecords(t, client, "work", int64(start)))
			default: // batches of several records, so that a trim can land inside one
				var records []*kgo.Record
				for range rapid.IntRange(1, 4).Draw(rt, "records") {
					values = append(values, fmt.Sprint("value-", len(values)))
					records = append(records, &kgo.Record{Topic: "work", Value: []byte(values[len(values)-1])})
				}
				check(t, client.ProduceSync(testContext(t), records...).FirstErr())
			}
			client.Close()
			wantLog(t, b.Addr(), "work", int64(start), values[start:]...)
		}
	})
}

func FuzzCheckSegment(f *testing.F) {
	f.Add(testBatch{values: []string{"one", "two"}}.encode(), int64(0))
	f.Add(testBatch{offset: 4, values: []string{"one", "two"}}.encode(), int64(5))
	f.Fuzz(func(t *testing.T, data []byte, start int64) {
		if seg, fault := checkSegment(data, 0, bounds{start, start}, start); fault == nil && (seg.live > seg.whole || seg.whole > len(data)) {
			t.Fatalf("%+v does not fit %d bytes", seg, len(data))
		}
	})
}
