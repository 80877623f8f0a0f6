package minilm

import (
	"math"
	"slices"
)

const (
	tileRows    = 6
	tileColumns = 16

	// Rows and columns are scaled to this length. So each number fits 16 bits
	// and, by Cauchy–Schwarz, no sum of their products overflows 32.
	quantizedLength = 32700
	leastLength     = 1e-20 // keeps a row of zeros from dividing by zero

	geluLimit = 4 // beyond it, the normal distribution is as good as 0 or 1

	leastExponent = -40 // smaller powers of 2 count for nothing, and would lead to slow subnormals
)

// geluSeries is a least-squares fit of (Φ(x)-½)/x in x², highest power first.
// It gives GELU to 1e-4 within geluLimit.
var geluSeries = [...]float32{
	-1.2449115e-09, 1.0060748e-07, -3.5645155e-06, 7.361404e-05, -0.0009973267, 0.009469041, -0.06581885, 0.39862826,
}

// powerSeries is a fit of 2ˣ between -½ and ½, highest power first, good to 1e-5.
var powerSeries = [...]float32{0.009560529, 0.055917207, 0.24024983, 0.69312197, 0.99999917}

// kernels are the loops that take nearly all of the time. The portable ones
// define them. Those in assembly check no bounds, and need lengths that are
// positive multiples of 32, except for mix's weights.
type kernels struct {
	tile     func(out []float32, stride int, rows []int16, rowSteps *[tileRows]float32, columns []int16, columnSteps, bias *[tileColumns]float32)
	quantize func(whole []int16, values []float32) (step float32)
	gelu     func(values []float32)
	softmax  func(scores []float32)
	mix      func(out *[headSize]float32, weights, rows []float32, stride int)
}

func portableKernels() kernels { return kernels{tile, quantize, gelu, softmax, mix} }

// tile multiplies tileRows rows by a panel's columns. The rows of out are stride apart.
func tile(out []float32, stride int, rows []int16, rowSteps *[tileRows]float32, columns []int16, columnSteps, bias *[tileColumns]float32) {
	width := len(rows) / tileRows
	for r, rowStep := range rowSteps {
		var sums [tileColumns]int32
		for i := 0; i < width; i += 2 {
			even, odd := int32(rows[r*width+i]), int32(rows[r*width+i+1])
			pairs := (*[2 * tileColumns]int16)(columns[i*tileColumns:])
			for c := range sums {
				sums[c] += even*int32(pairs[2*c]) + odd*int32(pairs[2*c+1])
			}
		}
		for c, sum := range sums {
			out[r*stride+c] = float32(sum)*rowStep*columnSteps[c] + bias[c]
		}
	}
}

// quantize writes values as whole multiples of a step.
func quantize(whole []int16, values []float32) (step float32) {
	step = max(length(values), leastLength) / quantizedLength
	for i, v := range values {
		whole[i] = int16(math.RoundToEven(float64(v / step)))
	}
	return step
}

// gelu replaces each x with x·Φ(x).
func gelu(values []float32) {
	for i, x := range values {
		x = max(x, -geluLimit)
		within := min(x, geluLimit)
		var series float32
		for _, term := range geluSeries {
			series = series*(within*within) + term
		}
		values[i] = x * (0.5 + within*series)
	}
}

// softmax replaces scores with shares of 1, in proportion to 2 to their power.
func softmax(scores []float32) {
	highest := slices.Max(scores)
	var sum float32
	for i, score := range scores {
		exponent := max(score-highest, leastExponent)
		whole := float32(math.RoundToEven(float64(exponent)))
		var power float32
		for _, term := range powerSeries {
			power = power*(exponent-whole) + term
		}
		scores[i] = power * math.Float32frombits(uint32(127+int32(whole))<<23)
		sum += scores[i]
	}
	scale(scores, 1/sum)
}

// mix adds up rows that are stride apart, each times its weight.
func mix(out *[headSize]float32, weights, rows []float32, stride int) {
	clear(out[:])
	for r, weight := range weights {
		for i, v := range (*[headSize]float32)(rows[r*stride:]) {
			out[i] += weight * v
		}
	}
}
