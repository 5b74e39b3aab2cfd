package logfold

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// This file parts the lines of one skeleton into shapes. A column in which a few values cover most
// lines holds a state, such as a status code, a ratio or a word in any language. The lines whose
// state is a minority's become a shape of their own, so that no gap's pattern can cover them up.

const (
	// A value is looked for among this many lines, and then counted in all of them.
	sampleSize = 256
	// A column with more common values than this is free, like a column of names.
	maxCommonValues = 12
	// Up to this many common values make a state, where half the top count is a minority. More make a category, such
	// as a kind of item, where only a twentieth is.
	maxStates = 4
	// A state with two equally common values parts its lines too, but only so many times over.
	maxEvenSplits = 2
	// A column of names parts its lines where all but one in this many have the same.
	rareName = 10
	// No chain of splits is longer than this, which keeps the work linear.
	maxSplits = 24
)

// A column is what is known of one field across some lines.
type column uint8

const (
	unread column = iota
	constant
	category // a few values, none of them rare
	free
)

// A part is some lines of one skeleton.
type part struct {
	rows       []int32
	columns    []column
	minority   bool
	majority   int // the lines that a minority was parted from
	splits     int
	evenSplits int
}

type tally struct {
	hash  uint32
	count int
	first int32 // row
}

// divide finds the shapes among a part's lines.
func (l *Log) divide(p part) {
	if len(p.rows) < minRepeats || p.splits > maxSplits {
		return
	}
	for index := range p.columns {
		if p.columns[index] != unread {
			continue
		}
		if parts := l.readColumn(&p, index); parts != nil {
			for _, next := range parts {
				l.divide(next)
			}
			return
		}
	}
	if parts := l.splitAtWords(p); parts != nil {
		for _, next := range parts {
			l.divide(next)
		}
		return
	}
	l.addShape(p)
}

// readColumn classes a column. If it holds a state that parts the lines, it gives those parts.
func (l *Log) readColumn(p *part, index int) []part {
	common, coverage := l.commonValues(p.rows, index)
	p.columns[index] = free
	if coverage < 0.7 {
		return nil
	}
	others := l.countValues(p.rows, index, common)
	if len(common) == 1 && others == 0 {
		p.columns[index] = constant
		return nil
	}
	if l.holdsTime(common[0].first, index) || strings.HasSuffix(l.valueAt(common[0].first, index), "%") && coverage < 0.9 {
		return nil
	}
	// Where most lines have one version, path or measure, the others are only other names, unless they are very few.
	if !l.holdsState(common[0].first, index) && (len(p.rows)-common[0].count)*rareName > len(p.rows) {
		return nil
	}
	ratio := 2
	if len(common) > maxStates {
		ratio = 20
	}
	majority := slices.IndexFunc(common, func(value tally) bool { return value.count*ratio <= common[0].count })
	if majority < 0 {
		majority = len(common)
	}
	// Many values with a long tail are names that happen to repeat.
	if majority > maxStates && others*20 > len(p.rows) {
		return nil
	}
	p.columns[index] = category
	for _, value := range common[:majority] {
		l.rows[value.first].firstOfValue = true
	}
	even := majority == 2 && p.evenSplits < maxEvenSplits
	if majority == len(common) && others == 0 && !even {
		return nil
	}
	if even {
		p.evenSplits++
		return l.splitAt(*p, index, common, 1, majority)
	}
	return l.splitAt(*p, index, common, majority, majority)
}

// splitAt gives one part for the first together values, one for each further value, and one for all other lines.
// The parts from the value with the index minorities on are minorities.
func (l *Log) splitAt(p part, index int, values []tally, together, minorities int) []part {
	parts := make([]part, len(values)+1)
	for _, value := range values[:together] {
		parts[0].rows = slices.Grow(parts[0].rows, cap(parts[0].rows)+value.count)
	}
	for _, row := range p.rows {
		at := indexOfValue(values, l.fieldAt(row, index).hash)
		if at < together {
			at = 0
		}
		parts[at].rows = append(parts[at].rows, row)
	}
	for at := range parts {
		next := &parts[at]
		next.minority = p.minority || at >= minorities && len(p.rows) >= minMajority
		next.majority = max(p.majority, len(p.rows))
		next.splits = p.splits + 1
		next.evenSplits = p.evenSplits
		// A column that was free among all the lines may be a state among these.
		next.columns = make([]column, len(p.columns))
		for i, known := range p.columns {
			if known == constant || at == 0 && len(next.rows)*2 > len(p.rows) {
				next.columns[i] = known
			}
		}
		switch {
		case at == len(values):
			next.columns[index] = unread
		case at > 0 || together == 1:
			next.columns[index] = constant
		default:
			next.columns[index] = category
		}
	}
	return parts
}

// splitAtWords is for unrelated lines that share a skeleton by chance, and so have no word in common.
// It parts them at the first column of words in which some repeat.
func (l *Log) splitAtWords(p part) []part {
	first := l.fieldsOf(p.rows[0])
	for index, known := range p.columns {
		if known == constant && first[index].isWord() {
			return nil
		}
	}
	for index, known := range p.columns {
		if known == constant {
			continue
		}
		common, _ := l.commonValues(p.rows, index)
		l.countValues(p.rows, index, common)
		common = slices.DeleteFunc(common, func(value tally) bool {
			return value.count < minRepeats || value.count*10 < len(p.rows) || !l.isWordOrKey(value.first, index)
		})
		if len(common) > 0 {
			return l.splitAt(p, index, common, 1, len(common)+1)
		}
	}
	return nil
}

// isWordOrKey also takes the "Source_Host" of "Source_Host: db1", at the start of a line.
func (l *Log) isWordOrKey(row int32, index int) bool {
	f := l.fieldAt(row, index)
	rest := l.textOf(row)[f.end:]
	return f.isWord() || index == 0 && f.class == letters|joiners && (strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "="))
}

// commonValues gives the values that repeat in a sample of a column, and the share of the sample that they cover.
func (l *Log) commonValues(rows []int32, index int) (common []tally, coverage float64) {
	size := min(len(rows), sampleSize)
	table := l.scratch[:1<<bits.Len(uint(2*size-1))]
	clear(table)
	for n := range size {
		at := n
		if len(rows) > size {
			// The golden ratio's steps fall in with no period that the lines might have.
			at = int(uint64(uint32(n)*2654435769) * uint64(len(rows)) >> 32)
		}
		hash := l.fieldAt(rows[at], index).hash
		slot := int(hash>>8) & (len(table) - 1)
		for table[slot].count > 0 && table[slot].hash != hash {
			slot = (slot + 1) & (len(table) - 1)
		}
		table[slot].hash = hash
		table[slot].count++
	}
	for _, value := range table {
		if value.count >= 3 {
			common = append(common, value)
		}
	}
	sortByCount(common)
	common = common[:min(len(common), maxCommonValues)]
	for _, value := range common {
		coverage += float64(value.count) / float64(size)
	}
	return common, coverage
}

// countValues counts some values in all of a column, puts the most common first, and gives the number of other lines.
func (l *Log) countValues(rows []int32, index int, values []tally) (others int) {
	for i := range values {
		values[i].count = 0
	}
	for _, row := range rows {
		at := indexOfValue(values, l.fieldAt(row, index).hash)
		if at == len(values) {
			others++
			continue
		}
		if values[at].count == 0 {
			values[at].first = row
		}
		values[at].count++
	}
	sortByCount(values)
	return others
}

func sortByCount(values []tally) {
	slices.SortFunc(values, func(a, b tally) int { return cmp.Or(b.count-a.count, cmp.Compare(a.hash, b.hash)) })
}

// indexOfValue gives len(values) for a value that is not among them.
func indexOfValue(values []tally, hash uint32) int {
	for i := range values {
		if values[i].hash == hash {
			return i
		}
	}
	return len(values)
}

func (l *Log) holdsTime(row int32, index int) bool {
	return isTime(l.fieldAt(row, index), l.textOf(row))
}

func (l *Log) valueAt(row int32, index int) string {
	f := l.fieldAt(row, index)
	return l.textOf(row)[f.start:f.end]
}

// holdsState reports whether a field has the form of a state: a word, a code, a ratio or a symbol.
func (l *Log) holdsState(row int32, index int) bool {
	const maxCode = 5 // as in "10/10"
	f := l.fieldAt(row, index)
	value := l.valueAt(row, index)
	return !strings.Contains(value, ".") && (f.class&digits == 0 && !strings.Contains(value, "/") || len(value) <= maxCode)
}
