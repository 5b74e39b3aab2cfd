package lasting

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// A background session that has been stopped reads its settings file again when it is opened, perhaps weeks later.
const settingsLife = 90 * 24 * time.Hour

// KeepSettings stores a settings file for an agent. The same text always has the same path.
func KeepSettings(layout paths.Layout, text string) (path string, err error) {
	folder := filepath.Join(Folder(layout), "settings")
	sum := sha256.Sum256([]byte(text))
	path = filepath.Join(folder, hex.EncodeToString(sum[:8])+".json")
	if stored, _ := os.ReadFile(path); string(stored) == text {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it expires early
		return path, nil
	}
	others, _ := os.ReadDir(folder)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > settingsLife {
			_ = os.Remove(filepath.Join(folder, other.Name()))
		}
	}
	return path, safefile.WriteUnsynced(path, []byte(text), safefile.PrivateFile)
}
