package minilm

import "golang.org/x/sys/cpu"

func fastestKernels() kernels {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return kernels{tileAVX2, quantizeAVX2, geluAVX2, softmaxAVX2, mixAVX2}
	}
	return portableKernels()
}

//go:noescape
func tileAVX2(out []float32, stride int, rows []int16, rowSteps *[tileRows]float32, columns []int16, columnSteps, bias *[tileColumns]float32)

//go:noescape
func quantizeAVX2(whole []int16, values []float32) (step float32)

//go:noescape
func geluAVX2(values []float32)

//go:noescape
func softmaxAVX2(scores []float32)

//go:noescape
func mixAVX2(out *[headSize]float32, weights, rows []float32, stride int)

// Assembly can't name a floating-point constant, so it reads them here.
var kernelConstants = [...]float32{leastLength, quantizedLength, -geluLimit, geluLimit, 0.5, leastExponent} //nolint:unused
