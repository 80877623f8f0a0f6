package minilm

func fastestKernels() kernels {
	k := portableKernels()
	k.tile, k.mix = tileNEON, mixNEON
	return k
}

//go:noescape
func tileNEON(out []float32, stride int, rows []int16, rowSteps *[tileRows]float32, columns []int16, columnSteps, bias *[tileColumns]float32)

//go:noescape
func mixNEON(out *[headSize]float32, weights, rows []float32, stride int)
