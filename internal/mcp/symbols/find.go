package symbols

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/text/brief"
)

const (
	maxCandidates = 20
	// Once a name is known to be ambiguous, no more than this is parsed to lengthen the list.
	candidateBytes = 200 << 10
)

// A reference is a symbol as a caller writes it: [PATH:][QUALIFIER.]NAME[:LINE], or PATH:LINE.
type reference struct {
	written    string
	place      string
	qualifiers []string
	name       string
	line       int
}

var (
	lineSuffix   = regexp.MustCompile(`:(\d+)(?:-\d+)?$`)
	keywordStart = regexp.MustCompile(`^(?:func|def|fn|function|class|struct|type|interface|enum)\s+`)
	// What a pasted signature has besides names, as in "(c *Cart[T]).Total(tax int)".
	decoration = regexp.MustCompile(`<.*>|\[.*\]|\([^()]*\)$|^\(\w+ |[(*)!\s]`)
)

func (p *Project) parseReference(written string) (r reference, err error) {
	r.written = strings.TrimSpace(written)
	// "::" becomes NUL, so that it is not taken for the colon after a path.
	text := strings.ReplaceAll(r.written, "::", "\x00")
	if match := lineSuffix.FindStringSubmatch(text); match != nil {
		r.line, _ = strconv.Atoi(match[1]) // too many digits give a line that no file has
		text = strings.TrimSuffix(text, match[0])
	}
	first, rest, _ := strings.Cut(strings.ReplaceAll(text, "#", "\x00"), "\x00")
	switch colon, slash := strings.LastIndexByte(text, ':'), strings.LastIndexByte(text, '/'); {
	case colon >= 0:
		r.place, text = text[:colon], text[colon+1:]
	case languageOf(first) != nil && (r.line > 0 || rest != ""):
		r.place, text = first, rest
	case slash >= 0 && languageOf(text) == nil && strings.Contains(text[slash:], "."): // net/http.Get
		dot := slash + strings.IndexByte(text[slash:], '.')
		r.place, text = text[:dot], text[dot+1:]
	}
	if r.place != "" {
		r.place, err = p.inside(r.place)
		if err != nil {
			return r, err
		}
	}
	text = strings.Replace(keywordStart.ReplaceAllString(text, ""), ") ", ").", 1)
	names := strings.FieldsFunc(decoration.ReplaceAllString(text, ""), func(c rune) bool { return c == '.' || c == '#' || c == 0 })
	if len(names) > 1 && names[0] == "crate" {
		names = names[1:]
	}
	if len(names) > 0 {
		r.qualifiers, r.name = names[:len(names)-1], names[len(names)-1]
	} else if r.line == 0 || r.place == "" {
		return r, fmt.Errorf("%q names no symbol; write name, Type.name, file:name or file:line", written)
	}
	return r, nil
}

// pathWords are the names by which a file's path can qualify its declarations.
func pathWords(f *file) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSuffix(f.path, path.Ext(f.path)), "-", "_"), "/")
}

// looseness gives 0 for a declaration that is just what was written, more for
// one that could be meant, and -1 for any other.
func (r reference) looseness(d *declaration, root string) int {
	if d.name != r.name || r.line > 0 && (r.line < d.startLine || r.line > d.endLine) {
		return -1
	}
	var scope []string
	if d.scope != "" {
		scope = strings.Split(d.scope, ".")
	}
	rest := r.qualifiers
	for len(rest) > 0 && len(scope) > 0 && rest[len(rest)-1] == scope[len(scope)-1] {
		rest, scope = rest[:len(rest)-1], scope[:len(scope)-1]
	}
	folders := append([]string{path.Base(root)}, pathWords(d.file)...)
	for _, qualifier := range rest {
		if !slices.Contains(folders, qualifier) {
			return -1
		}
	}
	switch {
	case len(r.qualifiers) == 0 && r.place == "":
		return 0
	case len(scope) > 0:
		return 2
	case len(rest) > 0 && !slices.Contains(folders[len(folders)-2:], rest[len(rest)-1]):
		return 1
	}
	return 0
}

// filesAt gives the files at a path from the root, or else at any path that ends in it.
func (p *Project) filesAt(place string) []*file {
	if place == "" || place == "." {
		return slices.Clone(p.files)
	}
	if files := p.filesWhere(func(f *file) bool { return f.path == place || strings.HasPrefix(f.path, place+"/") }); len(files) > 0 {
		return files
	}
	return p.filesWhere(func(f *file) bool { return strings.Contains("/"+f.path+"/", "/"+place+"/") })
}

func (p *Project) filesWhere(wanted func(*file) bool) (files []*file) {
	for _, f := range p.files {
		if wanted(f) {
			files = append(files, f)
		}
	}
	return files
}

// load parses those of the files that need it.
func (p *Project) load(ctx context.Context, files []*file, withUses bool) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.outline != nil && (f.outline.hasUses || !withUses) })
	each(files, func(f *file) {
		if ctx.Err() == nil {
			source := p.source(f, nil)
			f.outline = parse(f, source, withUses, nil)
		}
	})
	return ctx.Err()
}

// find gives the one declaration that a reference means.
func (p *Project) find(ctx context.Context, written string) (*declaration, error) {
	r, err := p.parseReference(written)
	if err != nil {
		return nil, err
	}
	files := p.filesAt(r.place)
	if len(files) == 0 {
		return nil, p.noSource(r.place)
	}
	if r.name != "" {
		name := hashOf(r.name)
		files = slices.DeleteFunc(files, func(f *file) bool {
			return !f.words.mayDeclare(name) || slices.ContainsFunc(r.qualifiers, func(qualifier string) bool {
				return !f.words.mayMention(hashOf(qualifier)) && !slices.Contains(pathWords(f), qualifier) && qualifier != path.Base(p.root)
			})
		})
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Count(a.path, "/")-strings.Count(b.path, "/"))
	})
	var matches []*declaration
	var parsed int64
	for len(files) > 0 {
		best := r.best(matches, p.root)
		surelyAmbiguous := len(best) > 1 && r.cost(best[0], p.root) == 0
		if surelyAmbiguous && (len(best) > maxCandidates || parsed > candidateBytes) {
			break
		}
		batch := files[:min(len(files), 2)]
		found := make([][]*declaration, len(batch))
		each(batch, func(f *file) { found[slices.Index(batch, f)] = r.matchesIn(p.outlineFor(f, r.name), p.root) })
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		matches = append(matches, slices.Concat(found...)...)
		parsed += sizeOf(batch)
		files = files[len(batch):]
	}
	matches = r.best(matches, p.root)
	switch len(matches) {
	case 0:
		return nil, p.notFound(r)
	case 1:
		return matches[0], nil
	}
	return nil, &AmbiguousError{r.written, matches, len(files)}
}

// outlineFor gives an outline that has a file's declarations of a name, or all of them for no name.
// Of a large file it parses only the pieces that declare the name.
func (p *Project) outlineFor(f *file, name string) *outline {
	if f.outline == nil {
		source := p.source(f, nil)
		if name != "" && len(f.words.pieceStarts) > 0 {
			return parse(f, source, false, func(piece []byte) bool {
				return bytes.Contains(piece, []byte(name)) && skim(piece, f.language).mayDeclare(hashOf(name))
			})
		}
		f.outline = parse(f, source, false, nil)
	}
	return f.outline
}

func (r reference) matchesIn(o *outline, root string) (matches []*declaration) {
	for _, d := range o.declarations {
		if r.name == "" && d.startLine <= r.line && r.line <= d.endLine {
			matches = []*declaration{d} // the innermost comes last
		} else if r.name != "" && r.looseness(d, root) >= 0 {
			matches = append(matches, d)
		}
	}
	return matches
}

// cost orders matches, the best lowest. A body comes before its prototype, a type before
// its constructors, and a folder before its subfolders.
func (r reference) cost(d *declaration, root string) int {
	cost := 4 * r.looseness(d, root)
	wantsInner := len(r.qualifiers) > 0 && r.qualifiers[len(r.qualifiers)-1] == r.name // Java's Cart.Cart
	if isInner := d.parent != nil && d.parent.kind == kindType && d.parent.name == d.name; d.kind == kindSignature || isInner != wantsInner {
		cost += 2
	}
	if r.place != "" && !endsInPath(d.file.path, r.place) && !endsInPath(d.file.dir(), r.place) {
		cost++
	}
	return cost
}

func endsInPath(whole, end string) bool { return strings.HasSuffix("/"+whole, "/"+end) }

func (r reference) best(matches []*declaration, root string) (best []*declaration) {
	least := 0
	for _, d := range matches {
		if cost := r.cost(d, root); len(best) == 0 || cost < least {
			best = []*declaration{d}
			least = cost
		} else if cost == least {
			best = append(best, d)
		}
	}
	return best
}

func (p *Project) noSource(place string) error {
	return fmt.Errorf("no source at %s; the code tools read %s, and skip ignored files and symbolic links", path.Join(p.root, place), languageNames)
}

func (p *Project) notFound(r reference) error {
	advice := "names are matched exactly, so try grep"
	name := hashOf(r.name)
	narrowed := r.place != "" || len(r.qualifiers) > 0
	if narrowed && slices.ContainsFunc(p.files, func(f *file) bool { return f.words.mayDeclare(name) }) {
		advice = fmt.Sprintf("try %q alone", r.name)
	}
	notes := append([]string{advice}, p.limits()...)
	return fmt.Errorf("no declaration of %s in the project's %s source; %s", r.written, languageNames, strings.Join(notes, "; "))
}

// An AmbiguousError lists the declarations that a name could mean, each in a form that names it alone.
type AmbiguousError struct {
	written    string
	candidates []*declaration
	unread     int // files that may hold more
}

func (e *AmbiguousError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s is ambiguous. Ask again with one of:", e.written)
	for _, d := range e.candidates[:min(len(e.candidates), maxCandidates)] {
		fmt.Fprintf(&text, "\n%s:%s:%d (%s, %s)", d.file.path, d.qualified(), d.startLine, d.kind, brief.Counted(d.endLine-d.startLine+1, "line"))
	}
	if more := len(e.candidates) - maxCandidates; more > 0 {
		fmt.Fprintf(&text, "\n[%d more]", more)
	}
	if e.unread > 0 {
		fmt.Fprintf(&text, "\n[%s may declare it too; narrow it as folder:name or Type.name]", brief.Counted(e.unread, "more file"))
	}
	return text.String()
}
