package minilm

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
)

// tensors reads a safetensors file: a length, a JSON index of that length, and
// the numbers. The file has passed its checksum, so its content is trusted.
type tensors struct {
	file  io.ReaderAt
	start int64
	index map[string]struct {
		Offsets [2]int64 `json:"data_offsets"`
	}
	buffer []byte
	err    error // the first
}

func readNetwork(file io.ReaderAt, k kernels) (*network, error) {
	var length [8]byte
	if _, err := file.ReadAt(length[:], 0); err != nil {
		return nil, err
	}
	t := tensors{file: file, start: 8 + int64(binary.LittleEndian.Uint64(length[:])), buffer: make([]byte, 4*Dimensions)}
	if err := json.NewDecoder(io.NewSectionReader(file, 8, t.start-8)).Decode(&t.index); err != nil {
		return nil, err
	}
	n := &network{
		kernels:   k,
		words:     t.section("embeddings.word_embeddings.weight"),
		positions: t.floats("embeddings.position_embeddings.weight", maxTokens*Dimensions),
		inputNorm: t.layerNorm("embeddings.LayerNorm"),
	}
	// Every token is of the first type.
	firstType := t.floats("embeddings.token_type_embeddings.weight", Dimensions)
	for i := range maxTokens {
		add(row(n.positions, i), firstType)
	}
	for i := range n.layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		n.layers[i] = layer{
			query:         t.linear(k, name+"attention.self.query", Dimensions, Dimensions),
			key:           t.linear(k, name+"attention.self.key", Dimensions, Dimensions),
			value:         t.linear(k, name+"attention.self.value", Dimensions, Dimensions),
			merge:         t.linear(k, name+"attention.output.dense", Dimensions, Dimensions),
			attentionNorm: t.layerNorm(name + "attention.output.LayerNorm"),
			widen:         t.linear(k, name+"intermediate.dense", Dimensions, wideDimensions),
			narrow:        t.linear(k, name+"output.dense", wideDimensions, Dimensions),
			outputNorm:    t.layerNorm(name + "output.LayerNorm"),
		}
	}
	return n, t.err
}

func (t *tensors) section(name string) *io.SectionReader {
	offsets := t.index[name].Offsets
	return io.NewSectionReader(t.file, t.start+offsets[0], offsets[1]-offsets[0])
}

// read fills values from a tensor, skipping its first few.
func (t *tensors) read(values []float32, name string, skip int) {
	if len(t.buffer) < 4*len(values) {
		t.buffer = make([]byte, 4*len(values))
	}
	if err := readFloats(values, t.section(name), skip, t.buffer); err != nil && t.err == nil {
		t.err = fmt.Errorf("read %s: %w", name, err)
	}
}

func (t *tensors) floats(name string, count int) []float32 {
	values := make([]float32, count)
	t.read(values, name, 0)
	return values
}

func (t *tensors) layerNorm(name string) layerNorm {
	return layerNorm{t.floats(name+".weight", Dimensions), t.floats(name+".bias", Dimensions)}
}

func (t *tensors) linear(k kernels, name string, inputs, outputs int) linear {
	weights := make([]float32, tileColumns*inputs)
	bias := t.floats(name+".bias", outputs)
	var l linear
	for first := 0; first < outputs; first += tileColumns {
		t.read(weights, name+".weight", first*inputs)
		l = append(l, newPanel(k, weights, bias[first:]))
	}
	return l
}

func readFloats(values []float32, from io.ReaderAt, skip int, buffer []byte) error {
	if _, err := from.ReadAt(buffer[:4*len(values)], 4*int64(skip)); err != nil {
		return err
	}
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(buffer[4*i:]))
	}
	return nil
}
