package logfold

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// This file finds shapes among lines whose separators differ too much for columns: meters, whose
// bars move, and a log's lines with names of many forms. A family is the lines that have the same
// common words in the same order. A line with another word in the place of one is in no family.

type family struct {
	pattern string
	rows    []int32
	// rareWords has, for each row, how many of its words are not the family's.
	rareWords []int
}

// isMeter tells a line that shows progress from a record that merely ends with a CR.
func isMeter(text string) bool {
	return strings.Contains(text, " ") && strings.ContainsAny(text, "0123456789")
}

// drawsBar recognises a bar such as "[====>     ]", which a tool prints line after line where it has no terminal to write over.
func drawsBar(text string) bool {
	const minWidth = 10
	if strings.Contains(text, "K .......... .......... ") { // wget's
		return true
	}
	end := strings.LastIndexByte(text, ']')
	if end < minWidth {
		return false
	}
	track := strings.TrimRight(text[:end], "=> ")
	return end-len(track) >= minWidth && strings.HasSuffix(track, "[")
}

// mayBeState reports whether a field could be a word or a code that tells how something went.
func mayBeState(f field, text string, inMeter bool) bool {
	const codeLength = 3 // as in 404 and 0/1
	isCode := f.class&letters == 0 && (f.end-f.start == codeLength && text[f.start+1] != '.' || text[f.start:f.end] == "0")
	return f.isWord() || isCode && !inMeter
}

func (l *Log) addFamilies(rows []int32, areMeters bool) {
	if len(rows) < minRepeats {
		return
	}
	counts := map[uint32]int{}
	for _, row := range rows {
		for _, f := range l.fieldsOf(row) {
			if mayBeState(f, l.textOf(row), areMeters) {
				counts[f.hash]++
			}
		}
	}
	var families []*family
	byPattern := map[string]*family{}
	for _, row := range rows {
		pattern, rare := l.familyOf(row, counts, areMeters)
		if pattern == "" {
			continue
		}
		found := byPattern[pattern]
		if found == nil {
			found = &family{pattern: pattern}
			byPattern[pattern] = found
			families = append(families, found)
		}
		found.rows = append(found.rows, row)
		found.rareWords = append(found.rareWords, rare)
	}
	for _, f := range families {
		if members := f.usualRows(); len(members) >= minRepeats {
			pattern := check.Pattern{Text: f.pattern, Example: int(members[0])}
			l.register(&shape{rows: members, pattern: pattern, folds: true, repeats: true, named: !areMeters, isMeter: areMeters})
		}
	}
}

// familyOf gives a line's common words, with wildcards for all else, and counts its rare words. It gives "" if too little is common.
func (l *Log) familyOf(row int32, counts map[uint32]int, isMeter bool) (pattern string, rare int) {
	text := l.textOf(row)
	var built strings.Builder
	done, letters := 0, 0
	for _, f := range l.fieldsOf(row) {
		switch {
		case !mayBeState(f, text, isMeter):
		case counts[f.hash] < minRepeats:
			if f.isWord() {
				rare++
			}
		default:
			if between := text[done:f.start]; between == " " && done > 0 {
				built.WriteString(between)
			} else if between != "" {
				built.WriteString(notice.Wildcard)
			}
			built.WriteString(text[f.start:f.end])
			done = int(f.end)
			if f.isWord() {
				letters += int(f.end - f.start)
			}
		}
	}
	const minLetters = 4
	if letters < minLetters && !isMeter {
		return "", 0
	}
	if done < len(text) {
		built.WriteString(notice.Wildcard)
	}
	return built.String(), rare
}

// usualRows leaves out the lines that say more than most of the family does.
func (f *family) usualRows() (members []int32) {
	usual := slices.Sorted(slices.Values(f.rareWords))[len(f.rareWords)*2/3]
	for i, row := range f.rows {
		if f.rareWords[i] <= usual {
			members = append(members, row)
		}
	}
	return members
}
