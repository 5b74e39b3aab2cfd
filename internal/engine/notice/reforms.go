package notice

import (
	"fmt"
	"strconv"
	"strings"
)

// A Range is a run of lines, counted from 1 and inclusive.
type Range struct{ First, Last int }

func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(r.First)
	}
	return strconv.Itoa(r.First) + "-" + strconv.Itoa(r.Last)
}

const numberingOpening = "[@N: the next line is line N"

// Numbering explains LineMark, at the top of a result. The ranges are for a result in which
// other text follows numbered lines, since nothing else would show where they end.
func Numbering(ranges []Range) string {
	if len(ranges) == 0 {
		return numberingOpening + "]"
	}
	names := make([]string, len(ranges))
	for i, numbered := range ranges {
		names[i] = numbered.String()
	}
	return numberingOpening + "; numbered are " + strings.Join(names, ", ") + "]"
}

// ExplainsNumbering reports whether a result that was sent starts with Numbering, perhaps after Original.
func ExplainsNumbering(text string) bool {
	return strings.Contains(text[:len(text)-len(Trim(text))], numberingOpening)
}

// OpensWithMark reports whether a result's first line is a LineMark. Such a result may lean on an earlier one's Numbering.
func OpensWithMark(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	_, isMark := ParseLineMark(first)
	return isMark
}

// LineMark stands, on a line of its own, before the line with that number.
func LineMark(number int) string { return "@" + strconv.Itoa(number) }

// ParseLineMark undoes LineMark.
func ParseLineMark(line string) (number int, ok bool) {
	if len(line) < 2 || len(line) > 9 || line[0] != '@' || line[1] < '1' || line[1] > '9' {
		return 0, false
	}
	number, err := strconv.Atoi(line[1:])
	return number, err == nil
}

// Repeated follows a line that came several times in a row.
func Repeated(times int) string { return fmt.Sprintf("[the line above, %d times in all]", times) }

// Blocks follows a block of lines that came again. If some of its lines changed each time, those follow, and then EndOfBlocks.
func Blocks(size, repeats, changing int) string {
	opening := fmt.Sprintf("[the %d lines above come %d more times", size, repeats)
	switch changing {
	case 0:
		return opening + "]"
	case 1:
		return opening + " with one line changed; only that follows]"
	}
	return fmt.Sprintf("%s with %d lines changed; only those follow]", opening, changing)
}

// EndOfBlocks shows where the changed lines end.
const EndOfBlocks = "[end of the repeats]"

// Blank stands for a run of empty lines.
func Blank(lines int) string { return fmt.Sprintf("[%d empty lines]", lines) }

// RemovedWithoutCRs stands for the old side of a change that only adds CRs.
func RemovedWithoutCRs(lines int) string {
	return fmt.Sprintf("[%d lines removed: the %[1]d added below, but ending in LF where those end in CRLF]", lines)
}

// AddedWithoutCRs stands for the new side of a change that only removes CRs.
func AddedWithoutCRs(lines int) string {
	return fmt.Sprintf("[%d lines added: the %[1]d removed above, but ending in LF where those end in CRLF]", lines)
}

// SharedEnds heads lines whose common start, end or both is given only here.
func SharedEnds(lines int, start, end string) string {
	var shared []string
	if start != "" {
		shared = append(shared, `start with "`+start+`"`)
	}
	if end != "" {
		shared = append(shared, `end with "`+end+`"`)
	}
	return fmt.Sprintf("[the next %d lines %s]", lines, strings.Join(shared, " and "))
}

// Folder heads paths whose folder is given only here.
func Folder(paths int, folder string) string { return fmt.Sprintf("[%d in %s:]", paths, folder) }

// A Column is a key of like objects, and the value that they usually have. Both are as JSON writes them.
// Where the values differ, that is a Hole or a QuotedHole.
type Column struct{ Key, Usual string }

// The words of a table. A row is the texts that fill the holes, and then perhaps But and the members that are not as usual.
const (
	Hole       = Wildcard
	QuotedHole = `"` + Wildcard + `"`
	Absent     = "absent" // the value of a key that an object lacks
	But        = " but {"
)

// Table heads JSON objects that are each written as a row.
func Table(objects int, columns []Column) string {
	members := make([]string, len(columns))
	for i, column := range columns {
		members[i] = column.Key + ":" + column.Usual
	}
	return fmt.Sprintf("[%d objects, a row each, which fills in {%s}:]", objects, strings.Join(members, ","))
}

// Stamps heads lines from which a CI service's label, if any, and time have been taken.
func Stamps(label, firstTime, lastTime string) string {
	if label != "" {
		label = `"` + strings.Join(strings.Fields(label), " ") + `" and `
	}
	return fmt.Sprintf("[lines below began with %sa time, %s to %s]", label, firstTime, lastTime)
}

// A Pointed run of lines is one that the model can see earlier.
type Pointed struct {
	Lines int
	// Numbers are the file's own, and Before those under which the lines were last shown. Each is zero if not known.
	Numbers, Before Range
	// Where is one of the places below.
	Where string
}

// The places where the model has seen the lines of a pointer.
const (
	Above         = "shown above"
	ForCommand    = "last shown for this command"
	ForOneOfFiles = "last shown for one of these files"
)

// ForFile is the place of lines that were read from a file.
func ForFile(file string) string { return "last shown for " + file }

// WrittenTo is the place of lines that the model itself wrote.
func WrittenTo(file string) string { return "written to " + file }

// PatchTo is the place of a diff's lines that the model itself wrote, signs and all.
func PatchTo(file string) string { return "in your patch to " + file }

// ForStem is the place of lines that a command printed before, perhaps with other options or among other commands.
func ForStem(stem string) string { return "last shown in a call with `" + stem + "`" }

// Pointer stands for such a run. It always follows lines that were shown before the run then too.
func Pointer(run Pointed) string {
	switch {
	case run.Numbers == Range{}:
		return fmt.Sprintf("%s%d lines as %s]", Opening, run.Lines, run.Where)
	case run.Before == Range{} || run.Before == run.Numbers:
		return fmt.Sprintf("%slines %s as %s]", Opening, run.Numbers, run.Where)
	}
	return fmt.Sprintf("%slines %s, %s as %s]", Opening, run.Numbers, run.Where, run.Before)
}

// IsPointer reports whether a line has the form of Pointer's.
func IsPointer(line string) bool {
	rest, ours := strings.CutPrefix(line, Opening)
	return ours && strings.HasSuffix(rest, "]") && strings.HasPrefix(strings.TrimLeft(rest, "0123456789 "), "lines ")
}
