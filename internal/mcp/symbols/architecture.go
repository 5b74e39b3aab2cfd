package symbols

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	maxParts          = 48 // beyond these, subfolders are counted with their parents
	architectureBytes = 5 << 20
	maxNames          = 400
)

// A part is a package, a tree of them, or one file of a package.
type part struct {
	name            string
	files           []*file
	folders         map[string]bool
	declares, needs []string // the most important first
}

func (part *part) isFile() bool { return !strings.HasSuffix(part.name, "/") }

// Architecture maps the source at a path in at most budget tokens: its packages, their main
// declarations and their imports. One package is mapped by file, and one file by declaration.
func (p *Project) Architecture(ctx context.Context, where string, budget int) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.update(ctx); err != nil {
		return "", err
	}
	place, err := p.inside(strings.TrimSpace(where))
	if err != nil {
		return "", err
	}
	all := p.filesAt(place)
	if len(all) == 0 {
		return "", p.noSource(place)
	}
	// Tests and vendored code are mapped only where there is nothing else.
	top := slices.MinFunc(all, func(a, b *file) int { return cmp.Compare(a.rank, b.rank) }).rank
	files := slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return f.rank != top })
	parts := divide(files)
	notes := p.limits()
	if len(files) < len(all) {
		notes = append(notes, brief.Counted(len(all)-len(files), "test or vendored file")+" left out")
	}
	sampled := false
	for _, part := range parts {
		read := part.files
		if sizeOf(files) > architectureBytes && len(files) > 1 {
			read = part.sample(architectureBytes / int64(len(parts)))
			sampled = sampled || len(read) < len(part.files)
		}
		if err := p.load(ctx, read, false); err != nil {
			return "", err
		}
		oneFile := len(files) == 1
		part.declares = p.mainDeclarations(read, part.isFile(), oneFile)
		part.needs = p.needs(part, read)
	}
	if sampled {
		notes = append(notes, "large folders are described from their top files; give a path for more")
	}
	return fit(parts, notes, budget), nil
}

// divide groups files by folder, at the greatest depth that gives few enough parts.
func divide(files []*file) []*part {
	group := func(nameOf func(*file) string) []*part {
		byName := map[string]*part{}
		for _, f := range files {
			name := nameOf(f)
			if byName[name] == nil {
				byName[name] = &part{name: name, folders: map[string]bool{}}
			}
			byName[name].files = append(byName[name].files, f)
			byName[name].folders[f.dir()] = true
		}
		return slices.SortedFunc(maps.Values(byName), func(a, b *part) int { return strings.Compare(a.name, b.name) })
	}
	parts := group(func(f *file) string { return f.dir() + "/" })
	if len(parts) == 1 {
		return group(func(f *file) string { return f.path })
	}
	depth := 0
	for _, part := range parts {
		depth = max(depth, strings.Count(part.name, "/"))
	}
	for ; len(parts) > maxParts && depth > 0; depth-- {
		coarser := group(func(f *file) string {
			folders := strings.Split(f.dir(), "/")
			return strings.Join(folders[:min(depth, len(folders))], "/") + "/"
		})
		if len(coarser) == 1 {
			break
		}
		parts = coarser
	}
	return parts
}

// sample picks files within a size: the shallowest, and first the one that has the folder's name.
func (part *part) sample(bytes int64) (picked []*file) {
	files := slices.Clone(part.files)
	namedAsFolder := func(f *file) bool { return moduleName(f) == path.Base(f.dir()) }
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(strings.Count(a.path, "/")-strings.Count(b.path, "/"), compareBools(namedAsFolder(b), namedAsFolder(a)))
	})
	for _, f := range files {
		if f.stamp.size <= bytes {
			picked = append(picked, f)
			bytes -= f.stamp.size
		}
	}
	return picked
}

// mainDeclarations ranks what is exported first, then by the number of files that mention both it and its module.
func (p *Project) mainDeclarations(files []*file, withMembers, detailed bool) (names []string) {
	var found []*declaration
	mentions := map[*declaration]int{}
	clients := map[string][]*file{}
	for _, f := range files {
		module := cmp.Or(f.outline.goPackage, moduleName(f))
		if _, known := clients[module]; !known {
			hash := hashOf(module)
			clients[module] = p.filesWhere(func(other *file) bool { return other.words.mayMention(hash) })
		}
		for _, d := range f.outline.declarations {
			minor := d.member && !withMembers || d.parent != nil && !d.member || d.test && f.rank == productCode
			if minor && !detailed || d.name == "_" {
				continue
			}
			found = append(found, d)
			hash := hashOf(d.name)
			for _, client := range clients[module] {
				if client.words.mayMention(hash) {
					mentions[d]++
				}
			}
		}
	}
	if !detailed {
		constant := func(d *declaration) bool { return d.kind == kindValue || d.kind == kindMacro }
		hidden := func(d *declaration) bool { return !d.exported && d.name != "main" }
		slices.SortStableFunc(found, func(a, b *declaration) int {
			return cmp.Or(compareBools(hidden(a), hidden(b)), compareBools(constant(a), constant(b)), mentions[b]-mentions[a])
		})
	}
	listed := map[string]bool{}
	for _, d := range found {
		name := shortened(d.qualified())
		if d.hasBody() && d.kind != kindTest || d.kind == kindSignature {
			name += "()"
		}
		if detailed {
			name += fmt.Sprintf(":%d-%d", d.startLine, d.endLine)
		}
		if !listed[name] {
			names = append(names, name)
			listed[name] = true
		}
	}
	return names
}

// needs lists a part's imports: the project's own first, then by how many files have them.
func (p *Project) needs(part *part, files []*file) []string {
	counts := map[string]int{}
	own := map[string]bool{}
	for _, f := range files {
		for _, i := range f.outline.imports {
			name, isOwn := p.importName(f, i, part.isFile())
			if !isOwn || !part.folders[name] {
				counts[name]++
				own[name] = isOwn
			}
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(compareBools(own[b], own[a]), counts[b]-counts[a], strings.Compare(a, b))
	})
}

// importName gives the package of an import, as a folder of the project where that can be told.
func (p *Project) importName(f *file, i imported, byFile bool) (name string, own bool) {
	name = shortened(i.path)
	switch f.language.family {
	case golang:
		for dir := f.dir(); ; dir = path.Dir(dir) {
			if rest, found := strings.CutPrefix(i.path+"/", p.goImportPath(dir)+"/"); found && p.modules[dir] {
				return path.Join(dir, rest), true
			}
			if dir == "." {
				return name, false
			}
		}
	case javascript:
		if !strings.HasPrefix(name, ".") || byFile {
			return name, strings.HasPrefix(name, ".")
		}
		name = path.Join(f.dir(), i.path)
		if p.byPath[name+"/index.ts"] == nil && p.byPath[name+"/index.js"] == nil {
			name = path.Dir(name)
		}
		return name, true
	case rust:
		segments := strings.Split(strings.TrimSuffix(strings.Split(name, "{")[0], "::"), "::")
		return strings.Join(segments[:min(2, len(segments))], "::"), segments[0] == "crate" || segments[0] == "super"
	case java:
		segments := strings.Split(name, ".")
		if class := slices.IndexFunc(segments, isCapitalised); class > 0 {
			name = strings.Join(segments[:class], ".")
		}
	}
	first, _, _ := strings.Cut(name, ".")
	return name, first == "" || slices.Contains(pathWords(f), first)
}

// fit gives every part as many names as the budget allows. If their headings alone are too long, the last parts go.
func fit(parts []*part, notes []string, budget int) string {
	render := func(shown, names int) string {
		var text strings.Builder
		for _, part := range parts[:shown] {
			text.WriteString(part.name)
			if len(part.folders) > 1 {
				fmt.Fprintf(&text, " (%d files in %d folders)", len(part.files), len(part.folders))
			} else if !part.isFile() {
				fmt.Fprintf(&text, " (%s)", brief.Counted(len(part.files), "file"))
			}
			text.WriteString(list(": ", part.declares, names) + list("\n imports ", part.needs, names) + "\n")
		}
		all := notes
		if shown < len(parts) {
			all = append(slices.Clip(notes), fmt.Sprintf("%d more did not fit, from %s on", len(parts)-shown, parts[shown].name))
		}
		if len(all) > 0 {
			text.WriteString("[" + strings.Join(all, "; ") + "]\n")
		}
		return text.String()
	}
	names := sort.Search(maxNames, func(n int) bool { return tokens.Count(render(len(parts), n+1)) > budget })
	shown := len(parts)
	if names == 0 {
		shown = sort.Search(len(parts), func(n int) bool { return tokens.Count(render(n+1, 0)) > budget })
	}
	return render(shown, names)
}

func list(lead string, names []string, limit int) string {
	if len(names) == 0 || limit == 0 {
		return ""
	}
	if len(names) > limit {
		return fmt.Sprintf("%s%s +%d", lead, strings.Join(names[:limit], " "), len(names)-limit)
	}
	return lead + strings.Join(names, " ")
}
