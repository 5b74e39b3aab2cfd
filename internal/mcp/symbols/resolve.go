package symbols

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"everestagi.com/everest/internal/text/brief"
)

const (
	// One question reads at most this much source, nearest first, which takes a few seconds.
	questionBytes = 6 << 20
	// Of the files that may declare one name, only the nearest are read.
	maxRivalFiles = 24
)

// A bond is how strongly the text ties a use to a declaration of its name. No types are inferred.
type bond int

const (
	unrelated bond = iota
	byName         // nothing else speaks for it
	nearby         // the user can see the declaration's file
	byImport
	byScope // in the same file or package, or qualified by its type, package or receiver
)

// A link is a declaration that a use may mean.
type link struct {
	to      *declaration
	certain bool
}

// An identity names a declaration by its place. Unlike a pointer, it stays the same when the file is parsed again.
type identity struct {
	file   *file
	nameAt int
}

func (d *declaration) identity() identity { return identity{d.file, d.nameAt} }

// A resolver links uses to declarations for one question, and keeps count of what that reads.
type resolver struct {
	*Project
	ctx       context.Context
	read      map[*file]bool
	bytes     int64
	exhausted bool // some file was left unread
	declarers map[string][]*file
	folders   map[string][]*file
	scripts   map[string][]*file // by the path that imports them
	rivals    map[rivalsKey]rivals
}

type rivalsKey struct {
	name, user string
}

// rivals are the declarations of one name.
type rivals struct {
	declarations []*declaration
	complete     bool
}

// newResolver starts with the files of the symbols that the question names.
func (p *Project) newResolver(ctx context.Context, named ...*file) (*resolver, error) {
	r := &resolver{
		Project:   p,
		ctx:       ctx,
		read:      map[*file]bool{},
		declarers: map[string][]*file{},
		folders:   map[string][]*file{},
		scripts:   map[string][]*file{},
		rivals:    map[rivalsKey]rivals{},
	}
	return r, p.load(ctx, slices.Compact(named), true)
}

// afford parses as many of the files as fit in what is left of questionBytes, and gives those.
func (r *resolver) afford(files []*file, withUses bool) (parsed []*file) {
	for _, f := range files {
		if !r.read[f] && len(r.read) > 0 && r.bytes+f.stamp.size > questionBytes {
			r.exhausted = true
			continue
		}
		if !r.read[f] {
			r.read[f] = true
			r.bytes += f.stamp.size
		}
		parsed = append(parsed, f)
	}
	if r.load(r.ctx, parsed, withUses) != nil {
		return nil
	}
	return parsed
}

// nearestFirst orders files by the length of the path that they share with one.
func nearestFirst(files []*file, to *file) {
	home := to.dir() + "/"
	distance := make(map[*file]int, len(files))
	for _, f := range files {
		dir := f.dir() + "/"
		shared := 0
		for i := 0; i < min(len(dir), len(home)) && dir[i] == home[i]; i++ {
			if dir[i] == '/' {
				shared++
			}
		}
		distance[f] = strings.Count(dir, "/") - 100*shared
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(compareBools(a.rank == borrowedCode, b.rank == borrowedCode), distance[a]-distance[b])
	})
}

// rivalsFor gives the declarations that a name in a parsed file could mean.
func (r *resolver) rivalsFor(name string, user *file) rivals {
	key := rivalsKey{name, user.path}
	if found, known := r.rivals[key]; known {
		return found
	}
	if _, known := r.declarers[name]; !known {
		hash := hashOf(name)
		r.declarers[name] = r.filesWhere(func(f *file) bool { return f.words.mayDeclare(hash) })
	}
	var visible, others []*file
	for _, f := range r.declarers[name] {
		switch {
		case f.language.family != user.language.family:
		case f == user:
			visible = slices.Insert(visible, 0, f)
		case f.rank == testCode && user.rank != testCode:
		case r.sees(user, f):
			visible = append(visible, f)
		case user.language.family != golang || isCapitalised(name):
			others = append(others, f)
		}
	}
	all := len(visible) + len(others)
	if all > maxRivalFiles && user.language.family == golang {
		others = nil // a common method such as Close: the unseen ones would be guesses, and cost the most
	}
	nearestFirst(others, user)
	files := r.afford(append(visible, others[:min(len(others), max(0, maxRivalFiles-len(visible)))]...), false)
	found := rivals{complete: len(files) == all}
	for _, f := range files {
		for _, d := range f.outline.declarations {
			if d.name == name {
				found.declarations = append(found.declarations, d)
			}
		}
	}
	r.rivals[key] = found
	return found
}

func (r *resolver) sees(user, f *file) bool {
	if user.dir() == f.dir() {
		return true
	}
	_, imports := r.importOf(user, f)
	return imports
}

// resolve gives what a use may mean. also, if not nil, is considered even if its file is far away.
func (r *resolver) resolve(f *file, u use, also *declaration) (links []link) {
	if u.qualifier == "" {
		if d := r.defaultImport(f, u.name); d != nil {
			return []link{{to: d, certain: true}}
		}
	}
	found := r.rivalsFor(u.name, f)
	candidates := found.declarations
	if also != nil && !slices.ContainsFunc(candidates, func(d *declaration) bool { return d.identity() == also.identity() }) {
		candidates = append(slices.Clip(candidates), also)
	}
	inside := f.outline.enclosing(int(u.at))
	bonds := make([]bond, len(candidates))
	best := unrelated
	for i, d := range candidates {
		if f.language.family == golang {
			bonds[i] = r.goBond(f, inside, u, d)
		} else {
			bonds[i] = r.bond(f, inside, u, d)
		}
		best = max(best, bonds[i])
	}
	dispatched := false
	for i, d := range candidates {
		// A call through an interface, or a prototype, may reach any body of that name.
		dispatched = dispatched || bonds[i] == best && d.kind == kindSignature
	}
	bodies := 0
	for i, d := range candidates {
		if bonds[i] != unrelated && (bonds[i] == best || dispatched && d.hasBody()) {
			links = append(links, link{to: d})
			if d.kind != kindSignature && (d.parent == nil || d.parent.name != d.name) {
				bodies++
			}
		}
	}
	for i, l := range links {
		// Nothing outside the package can have a method of an unexported name.
		private := f.language.family == golang && !l.to.exported && u.call
		linked := f.language.family == clang && found.complete && u.call
		links[i].certain = bodies <= 1 && (best >= byImport && (!dispatched || !l.to.member) || private || linked)
	}
	return links
}

func (r *resolver) goBond(f *file, inside *declaration, u use, d *declaration) bond {
	samePackage := f.dir() == d.file.dir() && f.outline.goPackage == d.file.outline.goPackage
	if !samePackage && !d.exported {
		return unrelated
	}
	i, imports := r.importOf(f, d.file)
	switch {
	case !d.member && samePackage && u.qualifier == "",
		!d.member && imports && (u.qualifier == cmp.Or(i.alias, d.file.outline.goPackage) || i.alias == "." && u.qualifier == ""):
		return byScope
	case !d.member || u.qualifier == "":
		return unrelated
	case inside != nil && u.qualifier == inside.self && samePackage && inside.scope == d.scope, u.qualifier == d.scope && samePackage:
		return byScope
	case namesGoImport(f, u.qualifier):
		return unrelated
	case samePackage || imports:
		return nearby
	case u.call:
		return byName
	}
	return unrelated
}

func (r *resolver) bond(f *file, inside *declaration, u use, d *declaration) bond {
	family := f.language.family
	sameFile := f == d.file
	if parent := d.parent; parent != nil && parent.hasBody() && !d.member && (!sameFile || !parent.holds(int(u.at))) {
		return unrelated // local to another function
	}
	i, imports := r.importOf(f, d.file)
	inScope := inside != nil && (inside.scope == d.scope || inside.qualified() == d.scope || strings.HasPrefix(inside.scope, d.scope+"."))
	sameType := inScope && (sameFile || family == rust) // Rust's impl blocks may be in several files
	toSelf := u.qualifier == "self" || u.qualifier == "this" || u.qualifier == "Self" || u.qualifier == "cls"
	if d.member && (u.qualifier != "" || family == java) {
		switch {
		case sameType && (toSelf || u.qualifier == ""), u.qualifier != "" && strings.HasSuffix("."+d.scope, "."+u.qualifier):
			return byScope
		case d.kind == kindType && (imports || sameFile):
			return byImport
		case family != javascript && isCapitalised(u.qualifier) && u.qualifier != strings.ToUpper(u.qualifier) && !toSelf:
			return unrelated // another type's
		case sameFile || imports || family == java && f.dir() == d.file.dir():
			return nearby
		case u.call:
			return byName
		}
		return unrelated
	}
	switch {
	case d.member && d.parent == nil && d.scope == "" && imports, // of the object that a module exports
		!d.member && family == javascript && u.qualifier == "?" && imports: // require("./tax").add()
		return byImport
	case d.member, family == clang && (u.qualifier != "" || !d.exported && !sameFile && !strings.HasSuffix(d.file.path, ".h")):
		return unrelated
	case u.qualifier == "" && sameFile, u.qualifier == "" && family == java && f.dir() == d.file.dir(),
		u.qualifier != "" && (u.qualifier == moduleName(d.file) || strings.HasSuffix("."+d.scope, "."+u.qualifier)),
		u.qualifier != "" && imports && u.qualifier == i.alias,
		sameFile && (u.qualifier == "super" || u.qualifier == "exports"):
		return byScope
	case u.qualifier == "" && imports:
		return byImport
	case u.qualifier == "" && (u.call || isCapitalised(u.name) || family == clang), // it may come through a file that exports it again
		u.qualifier != "" && namesOwnModule(f, u.qualifier),
		u.qualifier == "crate" || u.qualifier == "super" && family == rust || slices.Contains(pathWords(d.file), u.qualifier):
		return byName
	}
	return unrelated
}

// caveats ends an answer with what it cannot vouch for.
func (r *resolver) caveats(guessed bool) string {
	notes := r.limits()
	if guessed {
		notes = append(notes, "? marks a match by name alone, which may be another symbol")
	}
	if r.exhausted {
		notes = append(notes, "incomplete: only the nearest "+brief.Counted(len(r.read), "file")+" could be read in one call")
	}
	if len(notes) == 0 {
		return ""
	}
	return "[" + strings.Join(notes, "; ") + "]\n"
}

// doubt gives the mark that follows a guess.
func doubt(certain bool) string {
	if certain {
		return ""
	}
	return "?"
}
