package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
)

// SubjectOf tells what the output of some scripts is of.
func SubjectOf(scripts ...command.Script) (subject check.Subject) {
	for _, script := range scripts {
		subject.Commands = append(subject.Commands, strings.TrimSpace(script.Text))
		subject.Numbered = subject.Numbered || script.Numbers()
		for _, step := range script.Steps {
			if step.Stem != "" && !slices.Contains(subject.Stems, step.Stem) {
				subject.Stems = append(subject.Stems, step.Stem)
			}
		}
		for _, file := range script.Files(command.Read) {
			file = strings.TrimPrefix(file, "./")
			// A pattern or a variable may stand for other files each time.
			if !strings.ContainsAny(file, "*?{[$") && !slices.Contains(subject.Files, file) {
				subject.Files = append(subject.Files, file)
			}
		}
	}
	return subject
}

// MayLeanOnEarlier reports whether a result has enough lines for Input.Earlier to matter.
func MayLeanOnEarlier(sections []Section) bool {
	// JSON may get more lines than it came with.
	const minLine = 1000
	lines, bytes := 0, 0
	for _, section := range sections {
		if !section.Frame {
			lines += strings.Count(section.Text, "\n") + 1
			bytes += len(section.Text)
		}
	}
	return lines >= min(check.Lead+check.MinPointed, minRenumbered) || bytes >= minLine
}

// pointBack replaces long runs of lines that the model can already see.
func pointBack(p *page) (edits []check.Edit) {
	lines := p.lines()
	if len(lines) <= check.Lead+check.MinPointed {
		return nil
	}
	subject := SubjectOf(p.Script)
	f := finder{lines: lines, subject: subject, diffed: diffedFiles(lines)}
	f.earlier = indexEarlier(subject, f.diffed, p.job.Earlier)
	repeatsItself := slices.ContainsFunc(lines, func(line check.Line) bool { return mayPointAbove(&line) })
	if f.earlier == nil && !repeatsItself {
		return nil
	}
	f.own = make([]int32, 0, len(lines))
	for i := range lines {
		if !lines[i].IsMark() {
			f.own = append(f.own, int32(i))
		}
	}
	for at := check.Lead; at+check.MinPointed < len(f.own); {
		pointer, count := f.toEarlier(at)
		if count == 0 && repeatsItself {
			pointer, count = f.toAbove(at)
		}
		if count == 0 {
			at++
			continue
		}
		edits = append(edits, pointer)
		at += count + check.Lead
	}
	return edits
}

// A finder looks for the pointers of one section. Its positions count the lines that are no marks.
type finder struct {
	lines   []check.Line
	own     []int32 // the index of the line at each position
	subject check.Subject
	diffed  []diffedFile
	earlier *index
	// above has the first position after each pair of lines in the section itself.
	above map[uint64]int32
	// pointed marks the positions that pointers cover.
	pointed []bool
}

func (f *finder) line(position int) *check.Line { return &f.lines[f.own[position]] }

func (f *finder) text(position int) string { return f.line(position).Text() }

// toEarlier gives the pointer that would start at a position, and how many lines it stands for.
func (f *finder) toEarlier(at int) (pointer check.Pointer, count int) {
	if f.earlier == nil || !isTelling(f.text(at-1)) && !isTelling(f.text(at-2)) {
		return pointer, 0
	}
	place, found := f.earlier.latest(f.text(at-2), f.text(at-1), f.text(at))
	if !found {
		return pointer, 0
	}
	target := f.earlier.results[place.result]
	shown := target.Lines()[place.line:]
	sharesSubject := f.relationTo(target, at)
	count = f.matching(at, len(shown), func(n int) bool {
		mayPoint := sharesSubject(int(f.own[at+n]))
		keepsCount := (shown[n].Number == 0) == (shown[0].Number == 0) && (shown[0].Number == 0 || shown[n].Number == shown[0].Number+int32(n))
		return mayPoint && shown[n].Text == f.text(at+n) && (keepsCount || f.line(at).Number() == 0) &&
			!f.earlier.changedSince(place.result, f.text(at+n-2), f.text(at+n-1), f.text(at+n))
	})
	if f.line(at).Number() > 0 && shown[0].Number == 0 {
		count = min(count, check.MaxUnnumbered)
	}
	return f.pointer(at, count, target.Shown, int(place.line))
}

// relationTo gives the test of whether a line is of the same command or file as an earlier result, for a run from a position on.
func (f *finder) relationTo(target earlierResult, at int) func(index int) bool {
	switch {
	case target.sameCommand:
		return func(int) bool { return true }
	case f.line(at).Role == check.Source:
		return func(index int) bool { return target.sameFile && f.lines[index].Role == check.Source }
	case target.subject.Written:
		diffed := diffedFileAt(f.diffed, int(f.own[at]))
		isPatched := target.subject.HasFile(diffed.name)
		return func(index int) bool {
			return isPatched && diffed.From < index && index < min(diffed.To, diffed.From+check.MaxPatchReach)
		}
	}
	return func(index int) bool {
		role := f.lines[index].Role
		return target.sameStem && role != check.Source && role != check.Hit
	}
}

// mayPointAbove is false for a file's own repeats: the agent may have to edit each of them.
func mayPointAbove(line *check.Line) bool {
	return (line.Role == check.Plain || line.Role == check.JSON || line.Role == check.Diagnostic) && !line.MustKeep() && !line.Sealed()
}

// toAbove is toEarlier for lines further up the same section.
func (f *finder) toAbove(at int) (pointer check.Pointer, count int) {
	// "As shown above" is no help from further back.
	const reach = 2000
	if !mayPointAbove(f.line(at)) || !isTelling(f.text(at-1)) {
		return pointer, 0
	}
	if f.above == nil {
		f.above = map[uint64]int32{}
	}
	key := hashOf(f.text(at-2), f.text(at-1))
	first, seen := f.above[key]
	from := int(first)
	if !seen || at-from > reach {
		f.above[key] = int32(at)
		return pointer, 0
	}
	inSight := func(position int) bool { return f.pointed == nil || !f.pointed[position] }
	if len(f.own) != len(f.lines) || !inSight(from-1) || !inSight(from-2) || f.text(from-1) != f.text(at-1) || f.text(from-2) != f.text(at-2) {
		return pointer, 0
	}
	count = f.matching(at, at-from, func(n int) bool {
		return mayPointAbove(f.line(at+n)) && inSight(from+n) && f.text(from+n) == f.text(at+n)
	})
	pointer, count = f.pointer(at, count, nil, from)
	if count == 0 {
		// The model takes the last such lines for the ones that are meant.
		f.above[key] = int32(at)
	}
	return pointer, count
}

// matching counts the lines from a position on that a pointer may stand for. The last equal lines stay in sight, to show where it ends.
func (f *finder) matching(at, limit int, equal func(n int) bool) (count int) {
	first := f.line(at).Number()
	for ; count < limit && at+count < len(f.own); count++ {
		line := f.line(at + count)
		countsOn := first == 0 && line.Number() == 0 || first > 0 && line.Number() == first+count
		if line.Role == check.Note || line.MustKeep() || !countsOn || !equal(count) {
			break
		}
	}
	end := at + count
	count -= check.Lead
	// A lone brace tells the model nothing about where the run ends.
	isTold := func(position int) bool { return position < end && isTelling(f.text(position)) }
	for count > 0 && end-(at+count) < 2*check.Lead && !isTold(at+count) && !isTold(at+count+1) {
		count--
	}
	return count
}

func (f *finder) pointer(at, count int, earlier *check.Shown, target int) (check.Pointer, int) {
	const minBytes = 240
	count = f.beforeLastHeading(at, count)
	if count < check.MinPointed {
		return check.Pointer{}, 0
	}
	span := check.Span{From: int(f.own[at]), To: int(f.own[at+count-1]) + 1}
	if sizeOf(f.lines[span.From:span.To]) < minBytes {
		return check.Pointer{}, 0
	}
	if f.lines[span.From-1].IsMark() {
		span.From--
	}
	if f.pointed == nil {
		f.pointed = make([]bool, len(f.own))
	}
	for position := at; position < at+count; position++ {
		f.pointed[position] = true
	}
	return check.Pointer{Span: span, Subject: f.subject, Earlier: earlier, At: target}, count
}

// beforeLastHeading ends a run before the name of the file that the lines after it belong to.
func (f *finder) beforeLastHeading(at, count int) int {
	isHeading := func(line *check.Line) bool {
		if line.Role == check.Hit {
			return line.Text() != "--" && line.Text() != "" && !isDigit(line.Text()[0]) && line.Text()[0] != ':'
		}
		return line.Role == check.Diff && strings.HasPrefix(line.Text(), gitHeader)
	}
	if count < check.MinPointed {
		return count
	}
	role := f.line(at + count).Role
	for n := count; n >= 0 && f.line(at+n).Role == role; n-- {
		if isHeading(f.line(at + n)) {
			return n
		}
	}
	return count
}
