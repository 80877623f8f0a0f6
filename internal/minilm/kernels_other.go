//go:build !amd64

package minilm

func fastestKernels() kernels { return portableKernels() }
