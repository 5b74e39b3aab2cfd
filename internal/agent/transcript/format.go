package transcript

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A Format is how one agent keeps its conversations, as JSON Lines.
type Format struct {
	// Agent is the agent's name.
	Agent string
	// Folders lists where the user with a home folder has such files.
	Folders func(home string) []string
	// NewReader gives a reader for one file.
	NewReader func() LineReader

	// The rest is optional.

	// Aliases are further names by which a corpus or a flag may call the agent.
	Aliases []string
	// Relink is for lines that refer to each other. It mends those that stay, before the dropped ones are taken out.
	Relink func(lines [][]byte, dropped []int)
	// CacheLife is how long the provider keeps an unused prompt in its cache, if a replay's default is wrong for it.
	CacheLife time.Duration
	// NoPruning makes a replay measure the agent's conversations without pruning.
	NoPruning bool
}

// A LineReader adds a line to a transcript. It leaves a line that it does not know alone, since that may be another agent's.
type LineReader func(t *Transcript, line Line) (known bool)

// A Line is one line of a file, which is valid JSON.
type Line struct {
	gjson.Result
	number int
}

// Formats are those that a file may be in.
type Formats []Format

// Find gives the format of the agent with a name or an alias.
func (f Formats) Find(name string) (Format, bool) {
	for _, format := range f {
		if format.Agent == name || slices.Contains(format.Aliases, name) {
			return format, true
		}
	}
	return Format{}, false
}

// Folders lists where a user has transcripts in any of the formats.
func (f Formats) Folders(home string) (folders []string) {
	for _, format := range f {
		folders = append(folders, format.Folders(home)...)
	}
	return folders
}

// newReader offers each line to the formats in turn.
func (f Formats) newReader() LineReader {
	readers := make([]LineReader, len(f))
	for i, format := range f {
		readers[i] = format.NewReader()
	}
	return func(t *Transcript, line Line) bool {
		for i, read := range readers {
			if known := read(t, line); known {
				t.Format = f[i]
				return true
			}
		}
		return false
	}
}

// Files gives a file, or the transcripts below a folder.
func Files(root string) (files []string, err error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{root}, nil
	}
	// With the slash, the walk enters a root that is itself a link.
	err = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl") {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
