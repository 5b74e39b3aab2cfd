package paths

import (
	"os"
	"path/filepath"
)

// IsRepository reports whether a folder is the top of a git repository. An empty .git folder makes none:
// an agent's sandbox leaves one wherever it may write, /tmp included, as a place to mount something.
func IsRepository(folder string) bool {
	dotGit := filepath.Join(folder, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return false
	}
	entries, _ := os.ReadDir(dotGit) // a worktree has a file here
	return !info.IsDir() || len(entries) > 0
}
