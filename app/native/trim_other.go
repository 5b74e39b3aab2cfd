//go:build !linux || !cgo

package native

func trimHeap() {}
