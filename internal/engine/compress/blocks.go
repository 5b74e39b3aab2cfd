package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

// This file finds a block of lines that comes again and again: the rounds of a retry, or one traceback under many names.

const (
	minBlocks = 3
	// A few failures that differ in several lines are easier to read whole.
	minChangingBlocks = 6
	maxBlockSize      = 300 // lines
	// The repeats must save this many bytes, since they are harder to read than the blocks themselves.
	minBlockGain = 600
	// A block's name stands at most this many lines before its first telling line that never changes.
	nameReach = 5
)

// countBlocks gives the first of some like blocks whole, and of the others only the lines that change.
func countBlocks(p *page) (edits []check.Edit) {
	// The agent's question, or the model's answer, may let more go than this would leave them.
	if p.answer != nil || p.Script.Question != "" || p.nature() == logfold.Answer {
		return nil
	}
	lines := p.lines()
	var recent recentLines
	free := 0     // no edit covers the lines from here on
	var tried int // the size of the blocks that were last looked for in vain
	nextTry := 0  // where it is worth looking for those again
	for i := 0; i < len(lines); i++ {
		size := recent.distanceToEqual(lines, i)
		if size < 2 || size > maxBlockSize || i-size < free || size == tried && i < nextTry {
			continue
		}
		blocks := blocksAround(lines, free, i, size)
		if !paysAsBlocks(lines, blocks) {
			tried = size
			nextTry = max(i+1, blocks.To)
			continue
		}
		edits = append(edits, blocks)
		free = blocks.To
		i = blocks.To - 1
	}
	return edits
}

// recentLines remembers where some lines were last seen, by a few of their bytes. A map would slow every log down.
type recentLines [1024]int32

// distanceToEqual notes a line, and tells how far back its equal stands. It gives 0 if it knows of none.
func (r *recentLines) distanceToEqual(lines []check.Line, index int) int {
	text := lines[index].Text()
	if lines[index].Role != check.Plain || !isTelling(text) {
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
	isFree := func(index int) bool { return isOpen(&lines[index], check.Plain) && !lines[index].MustKeep() }
	for index := from; index < from+size; index++ {
		// A line that changes only once makes its block an odd one, which should be shown whole.
		if !isFree(index) || differs(index) != differs(index+size) {
			return check.Blocks{}
		}
	}
	blocks := check.Blocks{Span: check.Span{From: from, To: from + size}, Changing: make([]bool, size)}
	for place := range blocks.Changing {
		blocks.Changing[place] = differs(from + place)
	}
	for index := blocks.To; index < len(lines) && isFree(index); index++ {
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

// paysAsBlocks takes exact repeats, and the reports of one failure. Other records are better folded, or left in their rows.
func paysAsBlocks(lines []check.Line, blocks check.Blocks) bool {
	size := len(blocks.Changing)
	if size == 0 || blocks.To-blocks.From < minBlocks*size {
		return false
	}
	var constant, changing, changedTo []check.Line
	for place, changes := range blocks.Changing {
		if changes {
			changing = append(changing, lines[blocks.From+place])
			changedTo = append(changedTo, lines[blocks.From+size+place])
		} else {
			constant = append(constant, lines[blocks.From+place])
		}
	}
	repeats := (blocks.To-blocks.From)/size - 1
	if repeats*sizeOf(constant) < minBlockGain || sizeOf(constant) < sizeOf(changing) {
		return false
	}
	if len(changing) == 0 {
		return true
	}
	if repeats+1 < minChangingBlocks {
		return false
	}
	// Where only a log's times and ids change, there are no names to keep, and a gap saves more.
	isSameEntry := func(a, b check.Line) bool { return logfold.IsSameEntry(a.Text(), b.Text()) }
	showsFailure := func(line check.Line) bool { return logfold.ShowsFailure(line.Text()) }
	return slices.ContainsFunc(constant, showsFailure) && !slices.EqualFunc(changing, changedTo, isSameEntry)
}
