package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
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

// A Shelf is a folder in which an agent is told to find originals.
type Shelf struct {
	store  *Store
	Folder string
}

// CommonShelf holds every original. No agent may be given leave to read the whole of it.
func (s *Store) CommonShelf() Shelf { return Shelf{s, s.originalsDir()} }

// ShelfOf holds one project's originals, as hard links, for an agent whose permissions name only whole folders.
func (s *Store) ShelfOf(project string) Shelf {
	const digits = 8
	return Shelf{s, filepath.Join(s.shelvesDir(), KeyOf(projectRoot(project), nil).ID()[:digits], "ctx")}
}

func (s *Store) shelvesDir() string { return filepath.Join(s.dir, "projects") }

// Path is the file that holds, or would hold, an original.
func (shelf Shelf) Path(id string) string { return filepath.Join(shelf.Folder, id) }

// Size gives the bytes of an original that are on the shelf.
func (shelf Shelf) Size(id string) int64 { return fileSize(shelf.Path(id)) }

// Save writes an original.
func (shelf Shelf) Save(id, text string) error {
	if err := shelf.store.SaveOriginal(id, text); err != nil {
		return err
	}
	return shelf.Add(id)
}

// Mend is Save, but does not write a file that already holds exactly that text.
func (shelf Shelf) Mend(id, text string) error {
	if stored, err := shelf.store.Original(id); err == nil && stored == text {
		return shelf.Add(id)
	}
	return shelf.Save(id, text)
}

// Add puts an original that the store has on the shelf.
func (shelf Shelf) Add(id string) error {
	if shelf == shelf.store.CommonShelf() {
		return nil
	}
	if err := errors.Join(os.MkdirAll(shelf.Folder, safefile.PrivateDir), safefile.Remove(shelf.Path(id))); err != nil {
		return err
	}
	return os.Link(shelf.store.OriginalPath(id), shelf.Path(id))
}

// sweepShelves takes the originals that have gone off the projects' shelves.
func (s *Store) sweepShelves() (err error) {
	projects, _ := os.ReadDir(s.shelvesDir()) // most users have none
	for _, project := range projects {
		folder := filepath.Join(s.shelvesDir(), project.Name(), "ctx")
		links, _ := os.ReadDir(folder)
		for _, link := range links {
			if isMissing(s.OriginalPath(link.Name())) {
				err = errors.Join(err, safefile.Remove(filepath.Join(folder, link.Name())))
			}
		}
	}
	return err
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
