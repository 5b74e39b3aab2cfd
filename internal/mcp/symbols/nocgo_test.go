//go:build !cgo

package symbols

import (
	"errors"
	"testing"
)

func TestABuildWithoutCgoSaysThatTheToolsAreAbsent(t *testing.T) {
	p, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Snippet(t.Context(), "main"); !errors.Is(err, ErrAbsent) {
		t.Errorf("got %v", err)
	}
}
