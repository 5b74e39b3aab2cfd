// Package symbols answers questions about a project's source: where a name is
// declared, what uses it, and how the packages fit together.
//
// Parsing a large tree takes far too long for one tool call. So each question
// checks every file's stamp, skims the changed files for their words, and parses
// with tree-sitter only those that can hold the answer. Nothing is stored on disk.
package symbols

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/host/safefile"
)

// ErrAbsent is every answer of a build without cgo.
var ErrAbsent = errors.New("the code tools are absent from this build of Everest, which was made without cgo; use grep and read the file instead")

const (
	maxFiles     = 100_000
	maxFileBytes = 8 << 20
	// A file with a NUL byte this early is binary, as it is to git. A video may be named .ts.
	binaryProbeBytes = 8000
	maxWorkers       = 4
	keptUsesBytes    = 4 << 20
	// A file system may give two writes this close together one time stamp.
	stampResolution = 2 * time.Second
)

// A Project is the source under one folder. It is safe for concurrent use.
type Project struct {
	root string

	mu      sync.Mutex
	files   []*file // in the order of a walk
	byPath  map[string]*file
	tooMany bool
	// Of Go: the folders that have a go.mod, and the import paths of those asked about so far.
	modules     map[string]bool
	importPaths map[string]string
}

type file struct {
	path     string // from the root, with slashes
	folder   string
	language *language
	rank     rank

	stamp   stamp
	settled bool   // the stamp is old enough that a further write must change it
	notText bool   // it has NUL bytes, as a binary file and UTF-16 without a byte order mark do
	tooSlow bool   // the parser ran out of time on it
	digest  uint64 // of the source that words and outline describe
	words   words
	outline *outline // nil until it is parsed
}

func (f *file) dir() string { return f.folder }

// A stamp shows that a file has changed. It uses the time of the last change of status, which no program can set back.
type stamp struct {
	size, changed int64
	inode         uint64
}

// Open names a project. It reads none of its files.
func Open(folder string) (*Project, error) {
	root, err := filepath.Abs(folder)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("open the project: %w", err)
	}
	return &Project{root: root}, nil
}

// update brings the project up to date with the disk. The caller holds the lock.
func (p *Project) update(ctx context.Context) error {
	if !Available {
		return ErrAbsent
	}
	known := p.byPath
	p.files = nil
	p.byPath = make(map[string]*file, len(known))
	p.tooMany = false
	p.modules = map[string]bool{}
	p.importPaths = map[string]string{}
	p.walk(ctx, "", newIgnoreRules(p.root), known)
	each(p.files, func(f *file) {
		if ctx.Err() == nil {
			p.refresh(f)
		}
	})
	p.limitMemory()
	return ctx.Err()
}

// limitMemory forgets the uses of all files once there are too many. They take several times the room of their source.
func (p *Project) limitMemory() {
	heavy := p.filesWhere(func(f *file) bool { return f.outline != nil && f.outline.hasUses })
	if sizeOf(heavy) > keptUsesBytes {
		for _, f := range heavy {
			f.outline.uses = nil
			f.outline.hasUses = false
		}
	}
}

func sizeOf(files []*file) (bytes int64) {
	for _, f := range files {
		bytes += f.stamp.size
	}
	return bytes
}

// walk lists the source in a folder, given as its path from the root with a final slash, or "" for the root.
// It follows no symbolic link: what one leads to inside the project is found under its own name.
func (p *Project) walk(ctx context.Context, prefix string, rules ignoreRules, known map[string]*file) {
	entries, _ := os.ReadDir(filepath.Join(p.root, prefix)) // an unreadable folder has no source for us
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == ".gitignore":
			rules.enter(prefix)
		case name == "go.mod":
			p.modules[path.Clean(prefix)] = true
		case name == "pyvenv.cfg" && prefix != "": // a Python virtual environment
			return
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		switch language := languageOf(name); {
		case p.tooMany || ctx.Err() != nil:
			return
		case entry.IsDir():
			if name != ".git" && name != "node_modules" && !rules.ignores(prefix+name, true) {
				p.walk(ctx, prefix+name+"/", rules, known)
			}
		case strings.Contains(name, ".env."): // it may hold secrets, and OpenCode by default asks before it reads one
		case language != nil && entry.Type().IsRegular() && !rules.ignores(prefix+name, false):
			f := known[prefix+name]
			if f == nil {
				f = &file{path: prefix + name, folder: path.Clean(prefix), language: language, rank: rankOf(prefix + name)}
			}
			p.files = append(p.files, f)
			p.byPath[f.path] = f
			p.tooMany = len(p.files) == maxFiles
		}
	}
}

func (p *Project) refresh(f *file) {
	var status unix.Stat_t
	err := unix.Lstat(p.root+"/"+f.path, &status)
	now := stamp{status.Size, status.Ctim.Nano(), status.Ino}
	if err == nil && f.settled && now == f.stamp {
		return
	}
	f.stamp = now
	f.settled = time.Since(time.Unix(0, now.changed)) > stampResolution
	buffer := buffers.Get().(*[]byte)
	*buffer = p.source(f, *buffer)
	buffers.Put(buffer)
}

// buffers spare an allocation for each of thousands of files.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

var digestSeed = maphash.MakeSeed()

// source reads a file, and drops what was known of it if it has changed. One that cannot be read is empty.
func (p *Project) source(f *file, buffer []byte) []byte {
	saved := buffers.Get().(*[]byte)
	*saved, _ = readRegular(p.root+"/"+f.path, *saved)
	source := safefile.AppendText(buffer[:0], *saved)
	buffers.Put(saved)
	f.notText = bytes.IndexByte(source[:min(len(source), binaryProbeBytes)], 0) >= 0
	if f.notText {
		source = source[:0]
	}
	if bytes.IndexByte(source, '\n') < 0 { // its lines may end in a bare CR, which the grammars do not know
		source = bytes.ReplaceAll(source, []byte("\r"), []byte("\n"))
	}
	if digest := maphash.Bytes(digestSeed, source); digest != f.digest {
		f.words = skim(source, f.language)
		f.outline = nil
		f.tooSlow = false
		f.digest = digest
	}
	return source
}

// readRegular refuses a link, a pipe and a huge file, even if one has just taken a source file's place.
// It avoids package os, which would spend system calls on registering each of thousands of files with the poller.
func readRegular(name string, buffer []byte) ([]byte, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var status unix.Stat_t
	if err := unix.Fstat(fd, &status); err != nil {
		return nil, err
	}
	if status.Mode&unix.S_IFMT != unix.S_IFREG || status.Size > maxFileBytes {
		return nil, errors.ErrUnsupported
	}
	data := slices.Grow(buffer[:0], int(status.Size))
	for len(data) < int(status.Size) {
		n, err := unix.Read(fd, data[len(data):status.Size])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
	return data, nil
}

// inside gives a path that the caller wrote as a path from the root, with links resolved.
func (p *Project) inside(written string) (string, error) {
	absolute := written
	if !filepath.IsAbs(written) {
		absolute = filepath.Join(p.root, written)
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		absolute = resolved
	}
	relative, err := filepath.Rel(p.root, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the project, %s", written, p.root)
	}
	return relative, nil
}

// limits says which source no answer can take into account.
func (p *Project) limits() (notes []string) {
	if p.tooMany {
		notes = append(notes, fmt.Sprintf("only the project's first %d source files were read", maxFiles))
	}
	if at := slices.IndexFunc(p.files, func(f *file) bool { return f.stamp.size > maxFileBytes }); at >= 0 {
		notes = append(notes, fmt.Sprintf("files over %d MB, such as %s, were not read", maxFileBytes>>20, p.files[at].path))
	}
	if at := slices.IndexFunc(p.files, func(f *file) bool { return f.notText }); at >= 0 {
		notes = append(notes, fmt.Sprintf("files with NUL bytes, such as %s, cannot be parsed; UTF-16 needs a byte order mark", p.files[at].path))
	}
	if at := slices.IndexFunc(p.files, func(f *file) bool { return f.tooSlow }); at >= 0 {
		notes = append(notes, fmt.Sprintf("files that take too long to parse, such as %s, were skipped", p.files[at].path))
	}
	return notes
}

// each does work on several cores. A worker's panic becomes the caller's, who can recover from it.
func each(files []*file, work func(*file)) {
	var next atomic.Int64
	var failure atomic.Pointer[string]
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(files)) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			for i := int(next.Add(1)); i <= len(files); i = int(next.Add(1)) {
				work(files[i-1])
			}
		})
	}
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}
