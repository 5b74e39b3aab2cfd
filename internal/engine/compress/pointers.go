package compress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

const (
	maxCandidates = 16   // earlier lines tried for each row, newest first
	minPointed    = 160  // bytes that a pointer must stand for
	ownReach      = 2000 // lines; "same as above" is no help from further back
	contextRows   = 2    // left visible on each side, so that the run can be found
)

// A match is a run of rows, from:to, that equals lines in a history.
type match struct {
	history  *History
	at       int32 // the line that equals row "from"
	from, to int
}

// pointBack replaces long runs of rows that the model can already see.
func (p *page) pointBack() {
	if p.job.Earlier == nil && p.Script.Has(command.Read) {
		return
	}
	own := p.job.own
	own.begin("")
	numbers, texts := make([]int32, len(p.rows)), make([]string, len(p.rows))
	for i, r := range p.rows {
		number, text := withoutNumbers(r.text)
		numbers[i], texts[i] = int32(number), text
	}
	f := finder{p.rows, numbers, texts}
	kept := make([]row, 0, len(p.rows))
	done := 0 // rows before it are in kept
	keep := func(rows ...row) {
		for _, r := range rows {
			own.add(r.text)
		}
		kept = append(kept, rows...)
	}
	for i, floor := 0, 0; i < len(p.rows); i++ {
		best := f.longest(p.job.Earlier, 0, i, floor, match{})
		// A file's own repeats stay: the agent may have to edit each of them.
		if role := p.rows[i].role; role != roleSource && role != roleDiff {
			best = f.longest(own, len(own.lines)-ownReach, i, floor, best)
		}
		from, to := p.withoutContext(best)
		if from < to && size(p.rows[from:to]) >= minPointed && (best.history != own || !slices.ContainsFunc(p.rows[from:to], isEditable)) {
			keep(p.rows[min(done, from):from]...)
			keep(p.pointer(best, from, to, numbers))
			done, floor, i = to, best.to, best.to-1
		} else if best.to-i > 8*contextRows {
			i = best.to - 1 // trying each of its rows again would take quadratic time
		}
		// Rows some way back can no longer start a run, and may now be pointed at.
		if settled := i - 6*contextRows; settled > done {
			keep(p.rows[done:settled]...)
			done, floor = settled, max(floor, settled)
		}
	}
	keep(p.rows[done:]...)
	p.rows = kept
}

func isEditable(r row) bool { return r.role == roleSource || r.role == roleDiff }

type finder struct {
	rows    []row
	numbers []int32
	texts   []string
}

// longest finds the longest run around row i that starts at floor or later, among the lines from oldest on.
func (f finder) longest(h *History, oldest, i, floor int, best match) match {
	if h == nil || !isAnchor(f.texts[i]) {
		return best
	}
	at := h.find(f.texts[i])
	for tried := 0; int(at) >= max(0, oldest) && tried < maxCandidates; at, tried = h.lines[at].previous, tried+1 {
		shift := int(at) - i
		equal := func(n int) bool {
			if n+shift < 0 || n+shift >= len(h.lines) || f.rows[n].pinned {
				return false
			}
			line := h.lines[n+shift]
			// A row's number must follow from the row before it, or be visible too.
			numberKnown := f.numbers[n] == 0 || f.numbers[n] == line.number || f.numbers[n]-f.numbers[i] == int32(n-i)
			return line.entry == h.lines[at].entry && numberKnown && line.text == f.texts[n]
		}
		from, to := i, i
		for to < len(f.texts) && equal(to) {
			to++
		}
		for from > floor && to > i && equal(from-1) {
			from--
		}
		if to-from > best.to-best.from {
			best = match{h, int32(from + shift), from, to}
		}
	}
	return best
}

// withoutContext trims a match to the rows that a pointer may stand for.
func (p *page) withoutContext(m match) (from, to int) {
	context := contextRows
	if m.to > m.from && p.rows[m.from].role == roleJSON && len(p.rows[m.from].text) > longString {
		return m.from, m.to // the pointer quotes its start
	} else if m.to > m.from && !isEditable(p.rows[m.from]) && p.rows[m.from].role != roleHit {
		context = 1
	}
	from, to = m.from+context, m.to-context
	// At either end of the output there is no neighbour that an edit might have to match along with the run.
	if m.from == 0 {
		from = 1
	}
	if m.to == len(p.rows) {
		to = m.to - 1
	}
	if from >= to {
		return 0, 0
	}
	// A lone brace tells the model nothing about where the run starts or ends.
	telling := func(r row) bool {
		_, text := splitNumber(r.text)
		return isAnchor(text)
	}
	for from < min(to, m.from+2*contextRows) && !slices.ContainsFunc(p.rows[m.from:from], telling) {
		from++
	}
	for to > max(from, m.to-2*contextRows) && !slices.ContainsFunc(p.rows[to:m.to], telling) {
		to--
	}
	// A hit needs its heading.
	if p.rows[m.from].role == roleHit {
		for end := to; end > from; end-- {
			if number, _ := splitNumber(p.rows[end].text); number == 0 && p.rows[end].text != "--" {
				return from, end
			}
		}
	}
	return from, to
}

func (p *page) pointer(m match, from, to int, numbers []int32) row {
	p.used("pointers")
	where := "above"
	if m.history != p.job.own {
		index := int(m.history.lines[m.at].entry)
		if !slices.Contains(p.job.targets, index) {
			p.job.targets = append(p.job.targets, index)
		}
		where = "in " + m.history.describe(index)
		if p.lastWhere == where {
			where = "in that text"
		} else {
			p.lastWhere = where
		}
	}
	what := "same"
	if first, last := numbers[from], numbers[to-1]; first > 0 && first != p.rows[from].first && int(last-first) == to-1-from {
		what = fmt.Sprintf("file lines %d-%d, same", first, last)
	}
	if from == m.from {
		what = clip(p.rows[from].text, 60) + " and so on, same"
	}
	return gapRow(p.rows[from:to], rolePointer, what+" as "+where)
}

// describe names an entry so that the model can tell it from others of its label.
func (h *History) describe(index int) string {
	target := h.entries[index]
	later := 0
	for _, e := range h.entries[index+1:] {
		if e.label == target.label {
			later++
		}
	}
	switch {
	case later == 0 && target.occurrence == 0:
		return "the earlier " + target.label
	case later == 0:
		return "the previous " + target.label
	}
	if target.occurrence > 3 {
		return "an earlier " + target.label // nobody counts that far; the lines on each side find it
	}
	return fmt.Sprintf("the %s %s", []string{"1st", "2nd", "3rd", "4th"}[target.occurrence], target.label)
}

var leadingCd = regexp.MustCompile(`^\s*cd \S+\s*(&&|;|\n)`)

// Label names a script's output for a pointer: by its file, or else by its command.
func Label(script command.Script) string {
	if files := script.Files(command.Read); len(files) == 1 && script.Only(command.Read) && !strings.Contains(files[0], "$") {
		return "read of " + shortPath(files[0])
	}
	text := strings.TrimSpace(leadingCd.ReplaceAllString(clip(script.Text, 400), ""))
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", "; ")), " ")
	if text == "" {
		return "tool result"
	}
	return "output of `" + clip(text, 56) + "`"
}

// shortPath keeps the end of a long path, which is what tells files apart.
func shortPath(file string) string {
	if parts := strings.Split(file, "/"); len(file) > 40 && len(parts) > 3 {
		return "…/" + strings.Join(parts[len(parts)-2:], "/")
	}
	return file
}
