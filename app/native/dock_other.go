//go:build !darwin || !cgo

package native

func hideFromDock() {}
