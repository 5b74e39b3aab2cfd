package transcript

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/text/jsonspan"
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
	// Way is how its results would have come to Everest.
	Way rewrite.Way
	// PluginShortens reports whether a tool's results may be replaced. Without it, any may.
	PluginShortens func(tool string) bool
	// SuggestsPrompts reports whether the agent, with the settings in a home folder, asks the model after each turn what the user might say.
	SuggestsPrompts func(home string) bool
	// ResponseIn reads a line that holds the usage of a main conversation's response.
	ResponseIn func(Line) (response Response, found bool)
	// Companions lists the files that belong with a transcript, such as those of its sub-agents.
	Companions func(file string) []string
}

// A LineReader adds a line to a transcript. It leaves a line that it does not know alone, since that may be another agent's.
type LineReader func(t *Transcript, line Line) (known bool)

// A Line is one line of a file, which is valid JSON.
type Line struct {
	number  int
	text    []byte
	members []member
}

type member struct {
	key   []byte
	value jsonspan.Span
}

// parseLine finds the members in the same pass that checks the line, since a line may hold megabytes.
func parseLine(text []byte, number int) (Line, error) {
	line := Line{number: number, text: text}
	scanner := jsonspan.NewScanner(text)
	scanner.Object(func(key []byte) { line.members = append(line.members, member{key, scanner.Value()}) })
	return line, scanner.Finish()
}

func (l Line) span(key string) jsonspan.Span {
	for _, each := range l.members {
		if string(each.key) == key {
			return each.value
		}
	}
	return jsonspan.Span{}
}

// Has reports whether the line has a member.
func (l Line) Has(key string) bool { return l.span(key).Len() > 0 }

// Get gives the value at a gjson path, whose first part is a plain key.
func (l Line) Get(path string) gjson.Result {
	key, rest, isDeep := strings.Cut(path, ".")
	if isDeep {
		return gjson.GetBytes(l.span(key).In(l.text), rest)
	}
	return gjson.ParseBytes(l.span(key).In(l.text))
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

// newReader offers each line to the formats in turn. Agents add kinds of bookkeeping with
// every release, so once a file is known to be an agent's, any line that is an object counts as known.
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
		return t.Format.Agent != "" && len(line.members) > 0
	}
}

// Files gives a file with its companions, or the transcripts below a folder.
func (f Formats) Files(root string) (files []string, err error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		files = []string{root}
		for _, format := range f {
			if format.Companions != nil {
				files = append(files, format.Companions(root)...)
			}
		}
		return files, nil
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

// Newest gives the files that were written last and fit a size together, or else the one newest.
func Newest(files []string, size int64) (chosen []string) {
	infos := map[string]os.FileInfo{}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			infos[file] = info
		}
	}
	sorted := slices.SortedFunc(maps.Keys(infos), func(a, b string) int { return infos[b].ModTime().Compare(infos[a].ModTime()) })
	for _, file := range sorted {
		if infos[file].Size() <= size {
			size -= infos[file].Size()
			chosen = append(chosen, file)
		}
	}
	if len(chosen) == 0 {
		return sorted[:min(1, len(sorted))]
	}
	return chosen
}
