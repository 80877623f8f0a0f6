package minilm

import (
	"io"
	"math"
)

const (
	wideDimensions = 1536
	headSize       = 32
	maxRows        = maxTokens + tileRows // room for a last, partial tile

	scoreScale = math.Log2E / (4 * math.Sqrt2) // 1/√headSize, for a softmax in base 2
)

// network is the model's BERT encoder.
type network struct {
	kernels
	words     io.ReaderAt // half of the model, and little of it is used, so it stays on disk
	positions []float32
	inputNorm layerNorm
	layers    [6]layer
}

type layer struct {
	query, key, value, merge, widen, narrow linear
	attentionNorm, outputNorm               layerNorm
}

// A workspace holds one pass's numbers, a row for each token.
type workspace struct {
	state, change, queries, keys, values [maxRows * Dimensions]float32
	wide                                 [maxRows * wideDimensions]float32
	input                                quantized
	headKeys                             [headSize * maxTokens]float32
	scores                               [maxTokens]float32
	word                                 [4 * Dimensions]byte
}

// embed takes texts of at most maxTokens in all.
func (n *network) embed(w *workspace, texts [][]int) ([][]float32, error) {
	rows := 0
	for _, tokens := range texts {
		for position, token := range tokens {
			state := row(w.state[:], rows)
			if err := readFloats(state, n.words, token*Dimensions, w.word[:]); err != nil {
				return nil, err
			}
			n.inputNorm.addAndApply(state, row(n.positions, position))
			rows++
		}
	}
	for i := range n.layers {
		n.layers[i].apply(n.kernels, w, texts, rows)
	}
	vectors := make([][]float32, len(texts))
	states := w.state[:]
	for i, tokens := range texts {
		vectors[i] = pool(states[:len(tokens)*Dimensions])
		states = states[len(tokens)*Dimensions:]
	}
	return vectors, nil
}

func (l *layer) apply(k kernels, w *workspace, texts [][]int, rows int) {
	state, change := w.state[:rows*Dimensions], w.change[:]

	w.input.set(k, state, rows, Dimensions)
	l.query.apply(k, w.queries[:], &w.input)
	l.key.apply(k, w.keys[:], &w.input)
	l.value.apply(k, w.values[:], &w.input)
	first := 0
	for _, tokens := range texts {
		for head := 0; head < Dimensions; head += headSize {
			w.attend(k, first*Dimensions+head, len(tokens))
		}
		first += len(tokens)
	}
	w.input.set(k, change, rows, Dimensions)
	l.merge.apply(k, change, &w.input)
	l.attentionNorm.addAndApply(state, change)

	w.input.set(k, state, rows, Dimensions)
	l.widen.apply(k, w.wide[:], &w.input)
	k.gelu(w.wide[:rows*wideDimensions])
	w.input.set(k, w.wide[:], rows, wideDimensions)
	l.narrow.apply(k, change, &w.input)
	l.outputNorm.addAndApply(state, change)
}

// attend runs one head over one text, whose numbers start at an offset, into w.change.
func (w *workspace) attend(k kernels, offset, tokens int) {
	padded := (tokens + headSize - 1) / headSize * headSize
	keys := w.headKeys[:headSize*padded]
	clear(keys)
	for token := range tokens {
		for i, key := range w.keys[offset+token*Dimensions:][:headSize] {
			keys[i*padded+token] = key * scoreScale
		}
	}
	values := w.values[offset:][:(tokens-1)*Dimensions+headSize]
	for token := range tokens {
		at := offset + token*Dimensions
		for first := 0; first < tokens; first += headSize {
			k.mix((*[headSize]float32)(w.scores[first:]), w.queries[at:][:headSize], keys[first:], padded)
		}
		for i := tokens; i < padded; i++ {
			w.scores[i] = -math.MaxFloat32
		}
		k.softmax(w.scores[:padded])
		k.mix((*[headSize]float32)(w.change[at:]), w.scores[:tokens], values, Dimensions)
	}
}

type layerNorm struct{ gain, bias []float32 }

// addAndApply adds change to state, and normalizes each of its rows.
func (n layerNorm) addAndApply(state, change []float32) {
	gain, bias := (*[Dimensions]float32)(n.gain), (*[Dimensions]float32)(n.bias)
	for r := range len(state) / Dimensions {
		x, dx := (*[Dimensions]float32)(row(state, r)), (*[Dimensions]float32)(row(change, r))
		var sum, squares float32
		for i := range x {
			v := x[i] + dx[i]
			x[i], sum, squares = v, sum+v, squares+v*v
		}
		mean := sum / Dimensions
		factor := float32(1 / math.Sqrt(float64(squares/Dimensions-mean*mean)+1e-12))
		for i := range x {
			x[i] = (x[i]-mean)*factor*gain[i] + bias[i]
		}
	}
}

// pool returns the direction of the rows' mean.
func pool(states []float32) []float32 {
	vector := make([]float32, Dimensions)
	for r := range len(states) / Dimensions {
		add(vector, row(states, r))
	}
	scale(vector, 1/length(vector))
	return vector
}

func row(values []float32, i int) []float32 { return values[i*Dimensions:][:Dimensions] }

func add(to, values []float32) {
	for i, v := range values {
		to[i] += v
	}
}

func scale(values []float32, factor float32) {
	for i := range values {
		values[i] *= factor
	}
}

func length(values []float32) float32 {
	var squares float32
	for _, v := range values {
		squares += v * v
	}
	return float32(math.Sqrt(float64(squares)))
}
