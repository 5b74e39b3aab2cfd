package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/safefile"
)

// A Shelf is a folder in which an agent is told to find originals.
type Shelf struct {
	store  *Store
	Folder string
	// within is the folder of an agent's own that holds the shelf, if one does.
	within string
}

// CommonShelf holds every original. No agent may be given leave to read the whole of it.
func (s *Store) CommonShelf() Shelf { return Shelf{store: s, Folder: s.originalsDir()} }

// ShelfOf holds one project's originals, as hard links, for an agent whose permissions name only whole folders.
func (s *Store) ShelfOf(project string) Shelf {
	const digits = 8
	return Shelf{store: s, Folder: filepath.Join(s.shelvesDir(), KeyOf(projectRoot(project), nil).ID()[:digits], "ctx")}
}

// guestShelf is where a shelf lies within an agent's own folder.
const guestShelf = "everest/ctx"

// ShelfIn holds copies of originals within a folder of an agent's own, which the agent may read without being given leave.
func (s *Store) ShelfIn(agentsFolder string) Shelf {
	return Shelf{store: s, Folder: filepath.Join(agentsFolder, guestShelf), within: agentsFolder}
}

// guestsDir has a link to each agent's folder that holds a shelf, so that the copies go with their originals.
func (s *Store) guestsDir() string { return filepath.Join(s.dir, "guests") }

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
	if shelf.within != "" {
		return shelf.addCopy(id)
	}
	if err := errors.Join(os.MkdirAll(shelf.Folder, safefile.PrivateDir), safefile.Remove(shelf.Path(id))); err != nil {
		return err
	}
	return os.Link(shelf.store.OriginalPath(id), shelf.Path(id))
}

// addCopy follows no link out of the agent's folder, where a sandboxed command may have written one.
func (shelf Shelf) addCopy(id string) error {
	text, err := shelf.store.Original(id)
	if err != nil {
		return err
	}
	link := filepath.Join(shelf.store.guestsDir(), KeyOf(shelf.within, nil).ID())
	err = errors.Join(os.MkdirAll(shelf.store.guestsDir(), safefile.PrivateDir), os.Symlink(shelf.within, link))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	root, err := os.OpenRoot(shelf.within)
	if err != nil {
		return err
	}
	defer root.Close()
	file := filepath.Join(guestShelf, id)
	_ = root.Remove(file) // as a rule there is none
	return errors.Join(root.MkdirAll(guestShelf, safefile.PrivateDir), root.WriteFile(file, []byte(text), safefile.PrivateFile))
}

// RemoveCopies takes every original out of the agents' own folders.
func (s *Store) RemoveCopies() error { return s.sweepCopies(func(string) bool { return true }) }

func (s *Store) sweepCopies(isToGo func(id string) bool) (err error) {
	links, _ := os.ReadDir(s.guestsDir()) // most users have none
	for _, entry := range links {
		link := filepath.Join(s.guestsDir(), entry.Name())
		if isMissing(link) {
			err = errors.Join(err, safefile.Remove(link))
			continue
		}
		err = errors.Join(err, sweepCopiesIn(link, isToGo))
	}
	return err
}

func sweepCopiesIn(agentsFolder string, isToGo func(id string) bool) error {
	root, err := os.OpenRoot(agentsFolder)
	if err != nil {
		return err
	}
	defer root.Close()
	copies, _ := fs.ReadDir(root.FS(), guestShelf) // the agent may have cleared its folder
	for _, each := range copies {
		if id, isID := ParseID(each.Name()); isID && id == each.Name() && isToGo(id) {
			err = errors.Join(err, root.Remove(filepath.Join(guestShelf, id)))
		}
	}
	// These fail unless the folders are empty.
	_ = root.Remove(guestShelf)
	_ = root.Remove(filepath.Dir(guestShelf))
	return err
}

// sweepShelves takes the originals that have gone off the projects' shelves.
func (s *Store) sweepShelves() (err error) {
	err = s.sweepCopies(func(id string) bool { return isMissing(s.OriginalPath(id)) })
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
