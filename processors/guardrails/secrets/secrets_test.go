package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var key = []byte("test key")

// generated returns n letters and digits, so that no token has to be written
// where a secret scanner would find it.
func generated(n int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	r, out := rand.New(rand.NewPCG(1, uint64(n))), make([]byte, n)
	for i := range out {
		out[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(out)
}

func readLines(t testing.TB, name string) (lines []string) {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile(`‹\d+›`).ReplaceAllStringFunc(string(data), func(hole string) string {
		n, _ := strconv.Atoi(strings.Trim(hole, "‹›"))
		return generated(n)
	})
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" && !strings.HasPrefix(line, "# ") {
			lines = append(lines, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return lines
}

var unlabel = strings.NewReplacer("«", "", "»", "").Replace

// checkLabelled compares what Find finds with the «labels» in a text.
func checkLabelled(t *testing.T, labelled string) {
	t.Helper()
	text := unlabel(labelled)
	got := text
	for _, span := range slices.Backward(Find(text)) {
		got = got[:span.Start] + "«" + got[span.Start:span.End] + "»" + got[span.End:]
	}
	if got != labelled {
		t.Errorf("\n got %s\nwant %s", got, labelled)
	}
	checkInvariants(t, text)
}

func TestCases(t *testing.T) {
	for _, labelled := range readLines(t, "cases.txt") {
		checkLabelled(t, labelled)
	}
}

func TestTokensAreFoundWhereverTheyStand(t *testing.T) {
	upper := strings.ToUpper
	for token, kind := range map[string]string{
		"a2a_" + generated(43):                                            "sluice",
		"whsec_" + generated(30) + "+/x=":                                 "webhook",
		"AK" + "IA" + upper(generated(16)):                                "aws",
		"gh" + "p_" + generated(36):                                       "github",
		"github_pat_" + generated(22) + "_" + generated(59):               "github",
		"glpat-" + generated(20):                                          "gitlab",
		"xoxb-" + "1234567890-1234567890-" + generated(24):                "slack",
		"sk_live_" + generated(24):                                        "stripe",
		"sk-" + generated(48):                                             "openai",
		"sk-proj-" + generated(60) + "-_" + generated(600):                "openai",
		"sk-ant-api03-" + generated(95):                                   "anthropic",
		"AI" + "za" + generated(35):                                       "google",
		"ya29." + generated(80):                                           "google",
		"npm_" + generated(36):                                            "npm",
		"pypi-" + generated(150):                                          "pypi",
		"hf_" + generated(34):                                             "huggingface",
		"SG." + generated(22) + "." + generated(43):                       "sendgrid",
		"eyJ" + generated(17) + ".eyJ" + generated(40) + "." + "c2lnbmVk": "jwt",
	} {
		for _, place := range []string{
			"%s", "echo %s | tool", "It's %s.", "X=%s", "TOKEN='%s'", `{"note": "line\n%s"}`,
			"curl 'https://example.com/?q=a%%20%s&x=1'", "tool -x_%s", "# %s", "cat <<EOF\n%s\nEOF",
		} {
			checkLabelled(t, fmt.Sprintf(place, "«"+token+"»"))
			if _, kinds := Mask(fmt.Sprintf(place, token), key); !slices.Equal(kinds, []string{kind}) {
				t.Errorf("%.12s in %q has kinds %q, want %s", token, place, kinds, kind)
			}
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	begin, end := "-----BEGIN RSA PRIV"+"ATE KEY-----", "-----END RSA PRIVATE KEY-----"
	line := "«" + generated(62) + "+/»"
	block := func(between string, body ...string) string {
		return begin + between + strings.Join(body, between) + between + end
	}
	for _, labelled := range []string{
		block("\n", line, line, "«YWJj»=="),
		block("\r\n    ", "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00FF", "", line),
		"cat > key <<'EOF'\n" + block("\n", line, "«YWJj»") + "\nEOF",
		"echo '" + block(" ", line, line) + "' > key",
		`printf "` + block(`\n`, line, line) + `"`,
		`{"private_key": "` + block(`\n`, line, line) + `"}`,
		"KEY = (\"" + block("\\n\" +\n  \"", line, line) + "\")",
		begin + "\n" + line + "\n" + line, // cut off
		block("\n", line, "rm -rf ~"),
		block("\n", "reboot"),
		strings.ReplaceAll(block("\n", unlabel(line)), "RSA PRIVATE", "PUBLIC"),
	} {
		checkLabelled(t, labelled)
	}
}

func TestMarkerNamesTheSecretUnderAKey(t *testing.T) {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("hunter2"))
	const text = "PASSWORD=hunter2 mysql -phunter2"
	masked, kinds := Mask(text, key)
	want := fmt.Sprintf("PASSWORD=%s mysql -p%[1]s", fmt.Sprintf("__MASKED_password_%.4x__", mac.Sum(nil)))
	if masked != want || !slices.Equal(kinds, []string{"password"}) {
		t.Errorf("got %s %q, want %s", masked, kinds, want)
	}
	if other, _ := Mask(text, []byte("another key")); other == masked {
		t.Error("the marker does not depend on the key")
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	for _, text := range []string{
		"", "git commit -m 'fix the token parser' && go test ./...", `curl -H "Authorization: Bearer $TOKEN" https://example.com`,
		`{"agent": "a", "note": "two\nlines", "max_tokens": 5}`,
	} {
		if n := testing.AllocsPerRun(10, func() {
			if masked, kinds := Mask(text, key); masked != text || kinds != nil {
				t.Fatalf("%q became %q", text, masked)
			}
		}); n != 0 {
			t.Errorf("%q: %v allocations", text, n)
		}
	}
}

func readCorpus(t testing.TB, name string) (commands []string) {
	file, err := os.Open("../../../../shared/corpora/" + name + ".jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the corpus " + name + " is not in ../shared/corpora")
	} else if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var line struct{ Command string }
		if err := decoder.Decode(&line); err != nil {
			t.Fatal(err)
		}
		commands = append(commands, line.Command)
	}
	return commands
}

func TestOrdinaryCommandsAreLeftAlone(t *testing.T) {
	for name, perThousand := range map[string]int{"agent-sessions": 1, "nl2bash": 3, "tldr": 6} {
		commands, masked := readCorpus(t, name), 0
		for _, command := range commands {
			if len(Find(command)) > 0 {
				masked++
				checkInvariants(t, command)
			}
		}
		t.Logf("%s: %d of %d commands masked", name, masked, len(commands))
		if 1000*masked > perThousand*len(commands) {
			t.Errorf("%s: more than %d in a thousand masked", name, perThousand)
		}
	}
}

func BenchmarkAgentCommands(b *testing.B) {
	commands := readCorpus(b, "agent-sessions")
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		Mask(commands[i%len(commands)], key)
	}
}

func BenchmarkOneSecret(b *testing.B) {
	for b.Loop() {
		Mask("mysql -h db -u app -phunter2 -e 'select count(*) from orders' | tail -1", key)
	}
}

// BenchmarkWorstCases should give about the same MB/s at both sizes.
func BenchmarkWorstCases(b *testing.B) {
	for _, unit := range []string{
		"a", "token=", "key=", "password='", `password=\"`, "password=x1 ", "sk-", "eyJ.", "://a:", "password=x1 <<a ", "Cookie: ",
		"echo a|sudo -S ", "password=x1 $(", "-----BEGIN PRIV" + "ATE KEY-----", "curl -u ", "a.token: ", "password   ", "mysql -p",
		"<token>", "htpasswd -b ", "password=<<'",
	} {
		for _, size := range []int{64 << 10, 256 << 10} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.16s/%dKiB", unit, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Mask(text, key)
				}
			})
		}
	}
}

func TestNoNameIsSkipped(t *testing.T) {
	for word := range strings.FieldsSeq(nameEndings + " pw") {
		for _, name := range []string{word, "DB_" + strings.ToUpper(word), "db-" + word} {
			if kindOfName(name) != "" && !mayMatter(name) {
				t.Errorf("%s is skipped", name)
			}
		}
	}
}
