package compress

import (
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

// This file finds a block of lines that comes again and again: the rounds of a retry, or one traceback under many names.

const (
	minBlocks    = 3
	maxBlockSize = 300 // lines
	// The repeats must save this many bytes, since they are harder to read than the blocks themselves.
	minBlockGain = 600
	// A block's name stands at most this many lines before its first telling line that never changes.
	nameReach = 5
)

// countReports gives one failure whole, and of its repeats under other names only the lines that change.
func countReports(p *page) []check.Edit {
	// The agent's question, the model's answer or a poll may let more go than this would leave to them.
	if p.answer != nil || p.Script.Question != "" || p.Script.Rounds() {
		return nil
	}
	return findBlocks(p.lines(), func(lines []check.Line, blocks check.Blocks) bool {
		foldsBetter := p.job.mayHide && p.verdict.covers(&lines[blocks.From]) && areEntries(lines, blocks)
		return !foldsBetter && areReports(lines, blocks) && canPlaceChanges(lines, blocks)
	})
}

// countRounds gives a block that repeats exactly once, with its count.
func countRounds(p *page) []check.Edit {
	return findBlocks(p.lines(), func(_ []check.Line, blocks check.Blocks) bool { return !slices.Contains(blocks.Changing, true) })
}

// findBlocks gives the runs of like blocks that pay, and that a test accepts.
func findBlocks(lines []check.Line, accepts func([]check.Line, check.Blocks) bool) (edits []check.Edit) {
	var recent recentLines
	free := 0 // no edit covers the lines from here on
	// For each size, the end of the blocks that were last turned down. Not walking them again keeps the work linear.
	var turnedDown [maxBlockSize + 1]int
	for i := 0; i < len(lines); i++ {
		size := recent.distanceToEqual(lines, i)
		if size < 2 || size > maxBlockSize || i-size < free || i < turnedDown[size] {
			continue
		}
		blocks := blocksAround(lines, free, i, size)
		if !paysAsBlocks(lines, blocks) || !accepts(lines, blocks) {
			turnedDown[size] = blocks.To
			continue
		}
		edits = append(edits, blocks)
		free = blocks.To
		i = blocks.To - 1
	}
	return edits
}

func mayBeInBlock(line *check.Line) bool {
	return isOpen(line, check.Plain) || isOpen(line, check.Diagnostic)
}

// recentLines remembers where some lines were last seen, by a few of their bytes. A map would slow every log down.
type recentLines [1024]int32

// distanceToEqual notes a line, and tells how far back its equal stands. It gives 0 if it knows of none.
func (r *recentLines) distanceToEqual(lines []check.Line, index int) int {
	text := lines[index].Text()
	if !mayBeInBlock(&lines[index]) || !isTelling(text) {
		return 0
	}
	end := len(text)
	slot := &r[(end+31*int(text[end/2])+131*int(text[end*3/4])+521*int(text[end-3]))%len(r)]
	last := int(*slot)
	*slot = int32(index)
	if lines[last].Text() != text {
		return 0
	}
	return index - last
}

// blocksAround gives the like blocks of a size that have a line in their second. They start no earlier than free.
// The span is empty if there are too few.
func blocksAround(lines []check.Line, free, inSecond, size int) check.Blocks {
	differs := func(index int) bool { return lines[index].Text() != lines[index+size].Text() }
	if inSecond+(minBlocks-1)*size > len(lines) {
		return check.Blocks{}
	}
	// A block reads best if it starts with its name.
	from := inSecond - size
	for at := from - 1; at >= max(free, inSecond-size-nameReach); at-- {
		if differs(at + size) {
			from = at
		}
	}
	for index := from; index < from+size; index++ {
		// A line that changes only once makes its block an odd one, which should be shown whole.
		if !mayBeInBlock(&lines[index]) || differs(index) != differs(index+size) {
			return check.Blocks{}
		}
	}
	blocks := check.Blocks{Span: check.Span{From: from, To: from + size}, Changing: make([]bool, size)}
	for place := range blocks.Changing {
		blocks.Changing[place] = differs(from + place)
	}
	for index := blocks.To; index < len(lines) && mayBeInBlock(&lines[index]) && !lines[index].MustKeep(); index++ {
		place := (index - from) % size
		text, first := lines[index].Text(), lines[from+place].Text()
		if text != first && (!blocks.Changing[place] || !resembles(text, first)) {
			break
		}
		if place == size-1 {
			blocks.To = index + 1
		}
	}
	return blocks
}

// resembles reports whether the model could tell that a changed line takes another's place.
func resembles(text, other string) bool {
	if isBlank(text) || isBlank(other) {
		return false
	}
	first, otherFirst := text[indentOf(text)], other[indentOf(other)]
	return first == otherFirst || isDigit(first) && isDigit(otherFirst) || text[len(text)-1] == other[len(other)-1]
}

// paysAsBlocks reports whether there are enough blocks, and most of each stays the same.
func paysAsBlocks(lines []check.Line, blocks check.Blocks) bool {
	size := len(blocks.Changing)
	if size == 0 || blocks.To-blocks.From < minBlocks*size {
		return false
	}
	constant, changing := linesOfBlock(lines, blocks, 0)
	repeats := (blocks.To-blocks.From)/size - 1
	return repeats*sizeOf(constant) >= minBlockGain && sizeOf(constant) >= sizeOf(changing)
}

// areReports takes one failure or one stack under many names. Other records are better folded, or left in their rows.
func areReports(lines []check.Line, blocks check.Blocks) bool {
	// A few failures are easier to read whole.
	const minReports = 6
	constant, _ := linesOfBlock(lines, blocks, 0)
	showsFailure := func(line check.Line) bool { return logfold.ShowsFailure(line.Text()) }
	return blocks.To-blocks.From >= minReports*len(blocks.Changing) && slices.ContainsFunc(constant, showsFailure)
}

// canPlaceChanges reports whether each line that changes is the only one of its like in a block.
// In a block of several reports, nobody could tell whose line a changed one replaces.
func canPlaceChanges(lines []check.Line, blocks check.Blocks) bool {
	wordingAt := func(place int) string {
		return strings.Join(strings.FieldsFunc(lines[blocks.From+place].Text(), unicode.IsDigit), "")
	}
	counts := map[string]int{}
	for place := range blocks.Changing {
		counts[wordingAt(place)]++
	}
	for place, changes := range blocks.Changing {
		if changes && counts[wordingAt(place)] > 1 {
			return false
		}
	}
	return true
}

// areEntries reports whether only a log's times and ids change. Then there are no names to keep, and a gap saves more.
func areEntries(lines []check.Line, blocks check.Blocks) bool {
	_, names := linesOfBlock(lines, blocks, 0)
	_, nextNames := linesOfBlock(lines, blocks, 1)
	return len(names) > 0 && slices.EqualFunc(names, nextNames, func(a, b check.Line) bool { return logfold.IsSameEntry(a.Text(), b.Text()) })
}

// linesOfBlock parts the lines of one block, counted from 0.
func linesOfBlock(lines []check.Line, blocks check.Blocks, n int) (constant, changing []check.Line) {
	for place, changes := range blocks.Changing {
		line := lines[blocks.From+n*len(blocks.Changing)+place]
		if changes {
			changing = append(changing, line)
		} else {
			constant = append(constant, line)
		}
	}
	return constant, changing
}
