package transcript

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenGivesTheSameTextHoweverItWasSaved(t *testing.T) {
	zip := func(text string) string {
		var zipped strings.Builder
		writer := gzip.NewWriter(&zipped)
		_, _ = io.WriteString(writer, text)
		_ = writer.Close()
		return zipped.String()
	}
	for _, saved := range []string{"é\n", "\ufeffé\n", "\xff\xfe\xe9\x00\n\x00", zip("é\n"), zip("\ufeffé\n")} {
		path := filepath.Join(t.TempDir(), "saved")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(file)
		if err := errors.Join(err, file.Close()); err != nil || string(text) != "é\n" {
			t.Errorf("%q gave %q: %v", saved, text, err)
		}
	}
}
