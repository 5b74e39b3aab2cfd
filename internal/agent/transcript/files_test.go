package transcript

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestTheNewestTranscriptsAreReplayed(t *testing.T) {
	dir := t.TempDir()
	var files []string
	for age, size := range []int{4, 9, 3, 4} {
		file := filepath.Join(dir, strconv.Itoa(age))
		when := time.Now().Add(-time.Duration(age) * time.Hour)
		if err := errors.Join(os.WriteFile(file, make([]byte, size), 0o600), os.Chtimes(file, when, when)); err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	for size, want := range map[int64][]string{8: {files[0], files[2]}, 1: {files[0]}} {
		if got := Newest(files, size); !slices.Equal(got, want) {
			t.Errorf("%d: got %q", size, got)
		}
	}
}
