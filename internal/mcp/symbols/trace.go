package symbols

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A guess counts for this many certain calls, so that a longer sure chain is preferred.
const guessCost = 3

// A hop is a declaration that a search has reached, and the use that led there.
type hop struct {
	*declaration
	previous *hop
	via      use
	certain  bool
}

// Trace gives the shortest chain of calls from one symbol to another, as text.
func (p *Project) Trace(ctx context.Context, from, to string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.update(ctx); err != nil {
		return "", err
	}
	start, err := p.find(ctx, from)
	if err != nil {
		return "", err
	}
	goal, err := p.find(ctx, to)
	if err != nil {
		return "", err
	}
	r, err := p.newResolver(ctx, start.file, goal.file)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	last := r.chain(start, goal)
	if last == nil {
		fmt.Fprintf(&text, "No chain of calls from %s to %s was found. Calls through variables and reflection are not seen.\n", from, to)
		last = r.chain(goal, start)
		if last != nil {
			text.WriteString("There is one the other way:\n")
		}
	}
	var hops []*hop
	for h := last; h != nil; h = h.previous {
		hops = append(hops, h)
	}
	guessed := false
	for _, h := range slices.Backward(hops) {
		if h.previous == nil {
			fmt.Fprintf(&text, "%s %s:%d\n", h.qualified(), h.file.path, h.startLine)
			continue
		}
		verb := "called"
		if !h.via.call {
			verb = "named"
		}
		fmt.Fprintf(&text, "-> %s%s %s:%d (%s at line %d)\n", h.qualified(), doubt(h.certain), h.file.path, h.startLine, verb, h.via.line)
		guessed = guessed || !h.certain
	}
	r.exhausted = r.exhausted && last == nil
	return text.String() + r.caveats(guessed), ctx.Err()
}

// chain searches cheapest first, with one queue for each cost.
func (r *resolver) chain(start, goal *declaration) *hop {
	queues := make([][]*hop, guessCost+1)
	queues[0] = []*hop{{declaration: start}}
	seen := map[identity]bool{}
	for cost := 0; cost < len(queues); cost++ {
		if at := slices.IndexFunc(queues[cost], func(h *hop) bool { return h.identity() == goal.identity() }); at >= 0 {
			return queues[cost][at]
		}
		for _, h := range queues[cost] {
			if seen[h.identity()] {
				continue
			}
			seen[h.identity()] = true
			for _, next := range r.callees(h, goal) {
				at := cost + 1
				if !next.certain || !next.via.call {
					at = cost + guessCost
				}
				for len(queues) <= at {
					queues = append(queues, nil)
				}
				queues[at] = append(queues[at], next)
			}
		}
	}
	return nil
}

// callees gives what a declaration calls, and the functions that it hands on as values.
func (r *resolver) callees(h *hop, goal *declaration) (next []*hop) {
	if len(r.afford([]*file{h.file}, true)) == 0 {
		return nil
	}
	if h.kind == kindType && h.previous != nil {
		for _, d := range h.file.outline.declarations {
			if d.isConstructor() && d.parent.identity() == h.identity() {
				next = append(next, &hop{d, h.previous, h.via, h.certain})
			}
		}
		return next
	}
	uses := h.file.outline.uses
	first, _ := slices.BinarySearchFunc(uses, h.start, func(u use, at int) int { return int(u.at) - at })
	asked := map[use]bool{}
	for _, u := range uses[first:] {
		if !h.holds(int(u.at)) {
			break
		}
		var also *declaration
		if u.name == goal.name && goal.file.language.family == h.file.language.family {
			also = goal
		}
		key := use{name: u.name, qualifier: u.qualifier, call: u.call}
		if asked[key] || !u.call && also == nil && !r.mayBeOwn(h.file, u) {
			continue
		}
		asked[key] = true
		for _, l := range r.resolve(h.file, u, also) {
			if u.call || l.to.hasBody() && l.certain || l.to.identity() == goal.identity() {
				next = append(next, &hop{l.to, h, u, l.certain})
			}
		}
	}
	return next
}

// mayBeOwn spares a search of the whole project for each variable: a function that is
// named without a call is followed only if this folder may declare it.
func (r *resolver) mayBeOwn(f *file, u use) bool {
	dir := f.dir()
	hash := hashOf(u.name)
	if _, known := r.folders[dir]; !known {
		r.folders[dir] = r.filesWhere(func(other *file) bool { return other.dir() == dir })
	}
	return slices.ContainsFunc(r.folders[dir], func(other *file) bool { return other.words.mayDeclare(hash) })
}

func (d *declaration) isConstructor() bool {
	return d.parent != nil && d.parent.kind == kindType && (d.name == "__init__" || d.name == "constructor" || d.name == d.parent.name)
}
