package store

import (
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/host/paths"
)

// An original belongs to the projects in which it was made or handed over. No other project's agent is let at it.

// projectRoot gives the repository that holds a folder, or else the folder. A
// home folder under version control does not make one project of all that is in it.
func projectRoot(folder string) string {
	if folder == "" {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	for dir := folder; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if paths.IsRepository(dir) {
			return dir
		}
	}
	return folder
}

// projectOfDecision is SQL for a decision that is joined with its run. Only newer decisions name their project themselves.
var projectOfDecision = `coalesce(` + detail("project") + `, project, '')`

// IsOpenTo reports whether the agents of a project may read an original. One that belongs to no project, as that of
// "everest compress", is open to whoever was told its id. If the store cannot tell, none is open.
func (s *Store) IsOpenTo(project, id string) bool {
	if !s.Exists() {
		return false
	}
	owners, err := selectAll(s, scanOne[string], `SELECT `+projectOfDecision+` FROM decisions LEFT JOIN runs ON runs.id = run
		WHERE key BETWEEN unhex(?1) AND unhex(?1 || 'ffffffffffffffffffff') UNION SELECT project FROM filings WHERE id = ?1`, id)
	owners = slices.DeleteFunc(owners, func(owner string) bool { return owner == "" })
	root := projectRoot(project)
	return err == nil && (len(owners) == 0 || slices.ContainsFunc(owners, func(owner string) bool { return projectRoot(owner) == root }))
}

// RanBeforeShelves reports whether an agent has worked in a project while every original was named on the CommonShelf.
func (s *Store) RanBeforeShelves(agent, project string) bool {
	if !s.Exists() {
		return false
	}
	projects, _ := selectAll(s, scanOne[string], `SELECT DISTINCT project FROM runs
		WHERE agent = ? AND started < 1000 * (SELECT at FROM marks WHERE name = 'shelves began')`, agent)
	root := projectRoot(project)
	return slices.ContainsFunc(projects, func(earlier string) bool { return projectRoot(earlier) == root })
}
