package minilm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachKernels runs a check on both sets, with the same numbers every time.
func eachKernels(t *testing.T, check func(t *testing.T, k kernels, random func(count int) []float32)) {
	for name, k := range map[string]kernels{"portable": portableKernels(), "fastest": fastestKernels()} {
		source := rand.New(rand.NewPCG(1, 2))
		t.Run(name, func(t *testing.T) {
			check(t, k, func(count int) []float32 {
				values := make([]float32, count)
				for i := range values {
					values[i] = float32(source.NormFloat64())
				}
				return values
			})
		})
	}
}

func TestLinearLayersMatchPlainArithmetic(t *testing.T) {
	eachKernels(t, func(t *testing.T, k kernels, random func(int) []float32) {
		const rows, outputs = tileRows + 1, 2 * tileColumns
		for _, width := range []int{Dimensions, wideDimensions} {
			in, weights, bias := random(rows*width), random(outputs*width), random(outputs)
			// The extremes: a row parallel to a column, one of zeros, and one with all of its length in one place.
			copy(in, weights[:width])
			clear(in[width : 3*width])
			in[2*width+5] = -30

			var input quantized
			input.set(k, in, rows, width)
			out := make([]float32, 2*tileRows*outputs)
			linear{newPanel(k, weights[:tileColumns*width], bias), newPanel(k, weights[tileColumns*width:], bias[tileColumns:])}.apply(k, out, &input)
			for at, got := range out[:rows*outputs] {
				x, w, want := in[at/outputs*width:][:width], weights[at%outputs*width:][:width], bias[at%outputs]
				for i := range x {
					want += x[i] * w[i]
				}
				if !near(got, want, 1e-4*length(x)*length(w)) {
					t.Fatalf("width %d, output %d: got %v, want %v", width, at, got, want)
				}
			}
		}
	})
}

func TestGELUMatchesItsDefinition(t *testing.T) {
	eachKernels(t, func(t *testing.T, k kernels, random func(int) []float32) {
		in := random(4096)
		scale(in, 5)
		out := slices.Clone(in)
		k.gelu(out)
		for i, x := range in {
			if want := x * float32(1+math.Erf(float64(x)/math.Sqrt2)) / 2; !near(out[i], want, 1e-4*max(3, x)) {
				t.Fatalf("gelu(%v) = %v, want %v", x, out[i], want)
			}
		}
	})
}

func TestSoftmaxMatchesItsDefinition(t *testing.T) {
	eachKernels(t, func(t *testing.T, k kernels, random func(int) []float32) {
		for _, spread := range []float32{0, 1, 5, 500} {
			in := random(64)
			scale(in, spread)
			in[63] = -math.MaxFloat32
			out := slices.Clone(in)
			k.softmax(out)
			for i, x := range in {
				var inverse float64
				for _, other := range in {
					inverse += math.Exp2(float64(other - x))
				}
				if want := float32(1 / inverse); !near(out[i], want, 2e-5) {
					t.Fatalf("spread %v, score %d: got %v, want %v", spread, i, out[i], want)
				}
			}
		}
	})
}

func TestMixMatchesPlainArithmetic(t *testing.T) {
	eachKernels(t, func(t *testing.T, k kernels, random func(int) []float32) {
		const stride = 40
		weights, rows, out := random(7), random(7*stride), [headSize]float32(random(headSize))
		k.mix(&out, weights, rows, stride)
		for i, got := range out {
			var want float32
			for r, weight := range weights {
				want += weight * rows[r*stride+i]
			}
			if !near(got, want, 1e-5) {
				t.Fatalf("output %d: got %v, want %v", i, got, want)
			}
		}
	})
}
