//go:build !linux

package server

func releaseStartUpPages() {}
