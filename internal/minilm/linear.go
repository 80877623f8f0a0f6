package minilm

// A linear layer is a panel for each tileColumns of its outputs.
type linear []panel

// A panel holds quantized weights in the order in which a tile reads them: for
// each pair of inputs, for each column, two numbers.
type panel struct {
	weights     []int16
	steps, bias [tileColumns]float32
}

// newPanel takes the weights one column after another.
func newPanel(k kernels, weights, bias []float32) panel {
	inputs := len(weights) / tileColumns
	p := panel{weights: make([]int16, len(weights)), bias: [tileColumns]float32(bias)}
	whole := make([]int16, inputs)
	for column := range tileColumns {
		p.steps[column] = k.quantize(whole, weights[column*inputs:][:inputs])
		for i := 0; i < inputs; i += 2 {
			*(*[2]int16)(p.weights[i*tileColumns+2*column:]) = [2]int16(whole[i:])
		}
	}
	return p
}

// quantized is a linear layer's input, a row for each token.
type quantized struct {
	rows, width int
	values      [maxRows * wideDimensions]int16
	steps       [maxRows]float32
}

func (q *quantized) set(k kernels, values []float32, rows, width int) {
	q.rows, q.width = rows, width
	for i := range rows {
		q.steps[i] = k.quantize(q.values[i*width:][:width], values[i*width:][:width])
	}
}

// apply works in whole tiles, so it leaves junk in up to tileRows-1 further rows of out.
func (l linear) apply(k kernels, out []float32, in *quantized) {
	outputs := len(l) * tileColumns
	for i := range l {
		p := &l[i]
		for first := 0; first < in.rows; first += tileRows {
			k.tile(out[first*outputs+i*tileColumns:][:(tileRows-1)*outputs+tileColumns], outputs,
				in.values[first*in.width:][:tileRows*in.width], (*[tileRows]float32)(in.steps[first:]),
				p.weights, &p.steps, &p.bias)
		}
	}
}
