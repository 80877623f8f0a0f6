package minilm

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sourcegraph/conc"

	"example.com/sluice/internal/testenv"
)

// Far stricter than search needs, so that a slip in one layer can't hide.
const leastCosine = 0.9999

// A reference is what sentence-transformers made of a text.
type reference struct {
	Text   string
	Tokens []int
	Vector []byte
}

func references(t testing.TB) (all []reference) {
	data, err := os.ReadFile("testdata/reference.jsonl")
	testenv.Must(t, err)
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			var r reference
			testenv.Must(t, json.Unmarshal([]byte(line), &r))
			all = append(all, r)
		}
	}
	return all
}

func (r reference) cosine(vector []float32) float64 {
	var dot, ours, theirs float64
	for i, v := range vector {
		x, y := float64(v), float64(int16(binary.LittleEndian.Uint16(r.Vector[2*i:])))
		dot, ours, theirs = dot+x*y, ours+x*x, theirs+y*y
	}
	return dot / math.Sqrt(ours*theirs)
}

func fetched(t testing.TB) string {
	dir, err := Fetch(testenv.Context(t), nil)
	if err != nil {
		testenv.Missing(t, err)
	}
	return dir
}

var shared struct {
	sync.Mutex
	model *Model
}

func loaded(t testing.TB) *Model {
	shared.Lock()
	defer shared.Unlock()
	if shared.model == nil {
		var err error
		shared.model, err = Load(fetched(t))
		testenv.Must(t, err)
	}
	return shared.model
}

func embed(t testing.TB, m *Model, texts ...string) [][]float32 {
	vectors, err := m.Embed(texts)
	testenv.Must(t, err)
	if len(vectors) != len(texts) {
		t.Fatalf("%d vectors for %d texts", len(vectors), len(texts))
	}
	for i, vector := range vectors {
		if len(vector) != Dimensions || !near(length(vector), 1, 1e-5) {
			t.Fatalf("%.40q: %d dimensions, length %v", texts[i], len(vector), length(vector))
		}
	}
	return vectors
}

func near(a, b, within float32) bool { return a-b <= within && b-a <= within }

func TestEmbeddingsMatchSentenceTransformers(t *testing.T) {
	all := references(t)
	var texts []string
	for _, r := range all {
		texts = append(texts, r.Text)
	}
	worst := 1.0
	for i, vector := range embed(t, loaded(t), texts...) {
		cosine := all[i].cosine(vector)
		if worst = min(worst, cosine); cosine < leastCosine {
			t.Errorf("%.40q: cosine %.6f", texts[i], cosine)
		}
	}
	t.Logf("worst cosine of %d: %.6f", len(all), worst)
}

func TestPortableKernelsMatchSentenceTransformersUntilClosed(t *testing.T) {
	m, err := load(fetched(t), portableKernels())
	testenv.Must(t, err)
	r := references(t)[0]
	if cosine := r.cosine(embed(t, m, r.Text)[0]); cosine < leastCosine {
		t.Errorf("cosine %.6f", cosine)
	}
	m.Close()
	m.Close()
	if _, err := m.Embed([]string{r.Text}); err == nil {
		t.Error("a closed model embedded a text")
	}
}

func TestAVectorDependsOnItsTextAlone(t *testing.T) {
	m := loaded(t)
	texts := []string{"make test", "", "\xff\xfe ls \xc3", "du -sh /var/log/* | sort -h", strings.Repeat("x", 1<<20)}
	together := embed(t, m, texts...)
	var callers conc.WaitGroup
	for i, text := range texts {
		callers.Go(func() {
			if alone, err := m.Embed([]string{text}); err != nil || !slices.Equal(alone[0], together[i]) {
				t.Errorf("%.40q differs when alone (error: %v)", text, err)
			}
		})
	}
	callers.Wait()
	embed(t, m)
}

func TestLoadNamesTheFileAtFault(t *testing.T) {
	from, dir := fetched(t), t.TempDir()
	refuses := func(parts ...string) {
		t.Helper()
		_, err := Load(dir)
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("want %q in the error, got %v", part, err)
			}
		}
	}
	words, weights := filepath.Join(dir, vocabularyFile.name), filepath.Join(dir, weightsFile.name)
	refuses(words, "no such file")
	testenv.Must(t, os.WriteFile(words, make([]byte, vocabularyFile.size), 0o600))
	refuses(words, "SHA-256")
	// Hugging Face's own cache is made of links.
	testenv.Must(t, os.Remove(words))
	testenv.Must(t, os.Symlink(filepath.Join(from, vocabularyFile.name), words))
	refuses(weights, "no such file")
	testenv.Must(t, os.WriteFile(weights, []byte("a pointer"), 0o600))
	refuses(weights, "9 bytes", "git lfs pull")
}

func BenchmarkLoad(b *testing.B) {
	dir := fetched(b)
	for b.Loop() {
		m, err := Load(dir)
		testenv.Must(b, err)
		m.Close()
	}
}

func BenchmarkEmbed(b *testing.B) {
	m := loaded(b)
	for _, size := range []struct {
		name          string
		texts, tokens int
	}{{"1x8", 1, 8}, {"1x32", 1, 32}, {"32x16", 32, 16}, {"32x32", 32, 32}, {"30x80", 30, 80}, {"1x256", 1, 256}} {
		texts := slices.Repeat([]string{strings.Repeat("list the old files ", size.tokens/4-1) + "right now"}, size.texts)
		b.Run(size.name, func(b *testing.B) {
			for b.Loop() {
				embed(b, m, texts...)
			}
			b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "texts/s")
		})
	}
}
