//go:build !amd64 && !arm64

package minilm

func fastestKernels() kernels { return portableKernels() }
