//go:build !linux

package e2e

func rerunWithoutNetwork(string) (code int, ok bool) { return 0, false }

func enableLoopback() error { return nil }
