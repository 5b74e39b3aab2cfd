package installer

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/safefile"
)

const modulePath = "everestagi.com/everest"

// checkReplaceable refuses to overwrite another program of the same name.
func checkReplaceable(path string) error {
	if !exists(path) {
		return nil
	}
	if info, err := buildinfo.ReadFile(path); err != nil || info.Main.Path != modulePath {
		return fmt.Errorf("%s is another program; move it, or choose a folder with COMPRESS_BIN_DIR", path)
	}
	return nil
}

// copyProgram replaces by renaming, so that a copy that is running is not disturbed.
func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return safefile.Write(to, data, 0o755)
}
