package symbols

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/text/brief"
)

const (
	maxUsers = 400 // beyond these, the search stops
	// Shown in each section.
	maxDirect, maxIndirect, maxTests, maxMentions = 80, 50, 50, 20
)

// A user is a declaration that depends on the symbol, or a file whose top level does.
type user struct {
	file        *file
	declaration *declaration
	through     *declaration
	line        int32
	depth       int
	certain     bool
}

// Impact lists what uses a symbol, directly and in turn, and the tests among them, as text.
func (p *Project) Impact(ctx context.Context, symbol string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.update(ctx); err != nil {
		return "", err
	}
	target, err := p.find(ctx, symbol)
	if err != nil {
		return "", err
	}
	r, err := p.newResolver(ctx, target.file)
	if err != nil {
		return "", err
	}
	users, complete := r.dependents(target)
	var direct, indirect, tests []user
	for _, u := range users {
		switch {
		case u.file.rank == testCode || u.declaration != nil && u.declaration.test:
			tests = append(tests, u)
		case u.depth == 1:
			direct = append(direct, u)
		default:
			indirect = append(indirect, u)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s:%d\n", target.qualified(), target.file.path, target.startLine)
	var inProduct, inTests []string
	if len(direct) == 0 || len(tests) == 0 {
		inProduct, inTests = p.mentions(ctx, target)
	}
	if len(users)+len(inProduct)+len(inTests) == 0 {
		text.WriteString("No use was found, and no other line of source has its name. " +
			"Uses through reflection and outside the project are not seen.\n")
	} else {
		writeUsers(&text, "Used directly by", direct, inProduct, maxDirect)
		if len(indirect) > 0 {
			writeUsers(&text, "Used in turn by", indirect, nil, maxIndirect)
		}
		writeUsers(&text, "Tests", tests, inTests, maxTests)
	}
	if !complete {
		text.WriteString("[there may be more: the search stopped here]\n")
	}
	return text.String() + r.caveats(slices.ContainsFunc(users, func(u user) bool { return !u.certain })), ctx.Err()
}

// dependents searches outwards. It follows every certain use before any guess, so guesses cannot crowd them out.
func (r *resolver) dependents(target *declaration) (users []user, complete bool) {
	seen := map[identity]bool{target.identity(): true}
	sure := []user{{declaration: target, certain: true}}
	var guesses []user
	for len(sure)+len(guesses) > 0 {
		var used user
		if len(sure) > 0 {
			used, sure = sure[0], sure[1:]
		} else {
			used, guesses = guesses[0], guesses[1:]
		}
		if len(users) >= maxUsers {
			return users, false
		}
		for _, u := range r.usersOf(used.declaration) {
			who := identity{u.file, -1}
			if u.declaration != nil {
				who = u.declaration.identity()
			}
			if seen[who] {
				continue
			}
			seen[who] = true
			u.depth = used.depth + 1
			u.certain = u.certain && used.certain
			users = append(users, u)
			switch {
			case u.declaration == nil || u.declaration.kind == kindTest:
			case u.certain:
				sure = append(sure, u)
			default:
				guesses = append(guesses, u)
			}
		}
	}
	return users, true
}

// usersOf gives the direct users of a declaration, the certain ones first.
func (r *resolver) usersOf(d *declaration) (users []user) {
	used := d
	if d.isConstructor() {
		used = d.parent
	}
	name := hashOf(used.name)
	files := r.filesWhere(func(f *file) bool { return f.words.mayMention(name) && mayReach(f, used) })
	nearestFirst(files, d.file)
	anyName := used.isDefaultExport()
	if anyName {
		others := r.filesWhere(func(f *file) bool { return !f.words.mayMention(name) && mayReach(f, used) })
		nearestFirst(others, d.file)
		files = append(files, others...)
	}
	for _, f := range r.afford(files, true) {
		var topLevel []user
		before := len(users)
		for _, u := range f.outline.uses {
			if u.name != used.name && (!anyName || !namesOwnModule(f, u.name)) || used != d && !u.call {
				continue
			}
			// Another module's name must not be compared with the declaration as if it were its own.
			if u.name != used.name && (u.qualifier != "" || r.defaultImport(f, u.name) == nil) {
				continue
			}
			links := r.resolve(f, u, used)
			at := slices.IndexFunc(links, func(l link) bool { return l.to.identity() == used.identity() })
			if at < 0 {
				continue
			}
			found := user{file: f, declaration: f.outline.enclosing(int(u.at)), through: d, line: u.line, certain: links[at].certain}
			if found.declaration != nil || u.call {
				users = append(users, found)
			} else {
				topLevel = append(topLevel, found)
			}
		}
		// Beside other users, a mention at the top level is only the import that they need.
		if len(users) == before {
			users = append(users, topLevel...)
		}
	}
	slices.SortStableFunc(users, func(a, b user) int { return compareBools(b.certain, a.certain) })
	return users
}

// mayReach rules out files without parsing them.
func mayReach(f *file, d *declaration) bool {
	switch {
	case f.language.family != d.file.language.family, d.file.rank == testCode && f.rank != testCode:
		return false
	case f.language.family != golang || f.dir() == d.file.dir():
		return true
	}
	namesPackage := f.words.mayMention(hashOf(d.file.outline.goPackage)) || f.words.mayMention(hashOf(path.Base(d.file.dir())))
	return d.exported && d.file.rank != testCode && (d.member || namesPackage)
}

// mentions is a plain search for a declaration's name. It gives some of the places outside the declaration, as FILE:LINE.
func (p *Project) mentions(ctx context.Context, d *declaration) (inProduct, inTests []string) {
	name := hashOf(d.name)
	word := regexp.MustCompile(`(^|[^\w$])` + regexp.QuoteMeta(d.name) + `($|[^\w$])`)
	files := p.filesWhere(func(f *file) bool { return f.words.mayMention(name) })
	nearestFirst(files, d.file)
	for _, f := range files {
		places := &inProduct
		if f.rank == testCode {
			places = &inTests
		}
		if len(*places) > maxMentions || ctx.Err() != nil {
			continue
		}
		number := 0
		for line := range bytes.Lines(p.source(f, nil)) {
			number++
			isOwn := f == d.file && d.startLine <= number && number <= d.endLine
			if !isOwn && bytes.Contains(line, []byte(d.name)) && word.Match(line) {
				*places = append(*places, fmt.Sprintf("%s:%d", f.path, number))
			}
		}
	}
	return inProduct, inTests
}

// writeUsers gives each file one line. With no user, it gives the places where a plain search finds the name.
func writeUsers(text *strings.Builder, title string, users []user, mentions []string, limit int) {
	if len(users) == 0 && len(mentions) > 0 {
		if len(mentions) > maxMentions {
			mentions = append(mentions[:maxMentions], "and more")
		}
		fmt.Fprintf(text, "%s: not known; a plain search finds the name at %s\n", title, strings.Join(mentions, ", "))
		return
	}
	if len(users) == 0 {
		fmt.Fprintf(text, "%s: none found\n", title)
		return
	}
	fmt.Fprintf(text, "%s (%d):\n", title, len(users))
	slices.SortStableFunc(users, func(a, b user) int { return cmp.Or(compareBools(b.certain, a.certain), a.depth-b.depth) })
	var files []*file
	entries := map[*file][]string{}
	for _, u := range users[:min(len(users), limit)] {
		entry := "(top level)"
		if u.declaration != nil {
			entry = shortened(u.declaration.qualified())
		}
		entry = fmt.Sprintf("%s:%d%s", entry, u.line, doubt(u.certain))
		if u.depth > 1 {
			entry += " via " + shortened(u.through.name)
		}
		if entries[u.file] == nil {
			files = append(files, u.file)
		}
		entries[u.file] = append(entries[u.file], entry)
	}
	for _, f := range files {
		fmt.Fprintf(text, " %s: %s\n", f.path, strings.Join(entries[f], ", "))
	}
	if len(users) > limit {
		fmt.Fprintf(text, " [%d more]\n", len(users)-limit)
	}
}

// shortened fits a name on a line: a test's name is any string.
func shortened(name string) string {
	line := strings.Join(strings.Fields(name), " ")
	if first := brief.First(line, 70); first != line {
		return first + "…"
	}
	return line
}
