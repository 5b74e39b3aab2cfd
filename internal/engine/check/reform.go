package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// A Reform changes the form of some lines, by one of the declared rules.
type Reform struct {
	Span
	Rule Rule
	// After are the new lines. The checker adds any note that the rule has.
	After []string
	// Shared is text that the lines have in common, for the rules that give it once.
	Shared []string
}

// A Rule is one kind of reform.
type Rule uint8

// The rules. Each comment says all that the rule may drop.
const (
	// DropNoise drops each of Shared from one line of the agent's wrapping, and the line if nothing is left.
	// An exit code, a session, a truncation and a time of a second or more stay.
	DropNoise Rule = iota
	// DropEcho drops the agent's repetition of the command from its header.
	DropEcho
	// DropFolder drops the folder Shared[0], which the call has named, from the path in the agent's receipt for a file.
	DropFolder
	// DropStamps drops a CI service's label, Shared[0], and time from each line, in a run with no long silence.
	DropStamps
	// StripCodes drops terminal codes.
	StripCodes
	// SplitAtReturns ends a line at each bare CR or run of backspaces, and drops the CRs and the blank lines that this makes.
	SplitAtReturns
	// CountRepeats gives equal neighbours once, with their count. It drops nothing.
	CountRepeats
	// ShareEnds gives Shared[0], with which all the lines start, and Shared[1], with which they end, once. It drops nothing.
	ShareEnds
	// ShareFolder is ShareEnds for paths in the folder Shared[0].
	ShareFolder
	// ShareBlame is ShareEnds for the commit, Shared[0], that git blame puts before the lines of a file.
	ShareBlame
	// Renumber replaces line numbers with marks. It drops their padding.
	Renumber
	// GroupHits names the file Shared[0] once. It drops nothing.
	GroupHits
	// ShortenDiffHeader drops the "index" line of a file's diff, and the repeats of an unchanged path.
	ShortenDiffHeader
	// PairLineEnds takes the two sides of a change that differ only in their CRs, and gives the one that has them. It drops nothing.
	PairLineEnds
	// CompactJSON drops the white space between JSON's tokens.
	CompactJSON
	// BreakJSON ends a line before and after the objects of an array. It drops nothing.
	BreakJSON
)

var rules = [...]struct {
	name  string
	roles []Role
	// shared is how many texts the rule takes in Shared, or anyNumber.
	shared int
	prove  func(s *Sheet, before []Line, reform Reform) bool
}{
	DropNoise:         {"drop noise", []Role{Wrapping}, anyNumber, proveDropNoise},
	DropEcho:          {"drop the echo", []Role{Wrapping}, 0, proveDropEcho},
	DropFolder:        {"drop a folder", []Role{Wrapping}, 1, proveDropFolder},
	DropStamps:        {"drop stamps", []Role{Plain}, 1, proveDropStamps},
	StripCodes:        {"strip codes", []Role{Plain}, 0, proveStripCodes},
	SplitAtReturns:    {"split at CRs", []Role{Plain, JSON}, 0, proveSplitAtReturns},
	CountRepeats:      {"count repeats", []Role{Plain, JSON}, 0, proveCountRepeats},
	ShareEnds:         {"share ends", []Role{Plain}, 2, proveShareEnds},
	ShareFolder:       {"share a folder", []Role{Plain}, 1, proveShareFolder},
	ShareBlame:        {"share a commit", []Role{Source}, 1, proveShareBlame},
	Renumber:          {"renumber", []Role{Source, Plain}, 0, proveRenumber},
	GroupHits:         {"group hits", []Role{Hit}, 1, proveGroupHits},
	ShortenDiffHeader: {"shorten a diff's header", []Role{Diff}, 0, proveDiffHeader},
	PairLineEnds:      {"pair line ends", []Role{Diff}, 0, provePairLineEnds},
	CompactJSON:       {"compact JSON", []Role{JSON}, 0, proveCompactJSON},
	BreakJSON:         {"break JSON into lines", []Role{JSON}, 0, proveBreakJSON},
}

const anyNumber = -1

// sealingRules leave lines that mean what they do only under their note or heading.
var sealingRules = []Rule{CountRepeats, ShareEnds, ShareFolder, ShareBlame, Renumber, GroupHits, PairLineEnds}

func (r Reform) prove(s *Sheet, before []Line) error {
	if int(r.Rule) >= len(rules) {
		return errors.New("a reform has no rule")
	}
	rule := &rules[r.Rule]
	if err := haveRoles(before, rule.roles...); err != nil {
		return err
	}
	start := len(s.out)
	if rule.shared != anyNumber && len(r.Shared) != rule.shared || !rule.prove(s, before, r) {
		return fmt.Errorf("the rule %q does not give this text", rule.name)
	}
	if slices.Contains(sealingRules, r.Rule) {
		s.seal(start)
	}
	return nil
}

// lineByLine proves a rule that keeps the lines' count.
func lineByLine(s *Sheet, before []Line, after []string, gives func(before *Line, after string) bool) bool {
	if len(before) != len(after) {
		return false
	}
	for i := range before {
		if before[i].text != after[i] && !gives(&before[i], after[i]) {
			return false
		}
		s.out = append(s.out, before[i].with(after[i]))
	}
	return true
}

func proveDropNoise(s *Sheet, before []Line, reform Reform) bool {
	text := before[0].text
	for _, piece := range reform.Shared {
		if !isNoise(piece) || !strings.Contains(text, piece) {
			return false
		}
		text = strings.Replace(text, piece, "", 1)
	}
	if text != "" {
		s.emit(before[0].with(text))
	}
	return len(before) == 1 && len(reform.Shared) > 0
}

// isNoise takes a name and one value, such as `Chunk ID: 5f2a` or `"wall_time_seconds":0.2,`.
func isNoise(piece string) bool {
	words := strings.FieldsFunc(strings.ToLower(piece), func(r rune) bool { return strings.ContainsRune(` _":,`, r) })
	words = slices.DeleteFunc(words, func(word string) bool { return word == "seconds" })
	if len(words) < 2 {
		return false
	}
	value := words[len(words)-1]
	switch strings.Join(words[:len(words)-1], " ") {
	case "chunk id", "original token count":
		return true
	case "wall time", "duration":
		return value == "0" || strings.HasPrefix(value, "0.") || strings.Contains(value, "e-")
	}
	return false
}

func proveDropEcho(s *Sheet, before []Line, reform Reform) bool {
	return reform.From == 0 && strings.HasPrefix(before[0].text, "Command: ") &&
		reform.To < len(s.lines) && strings.HasPrefix(s.lines[reform.To].text, "Chunk ID: ")
}

func proveDropFolder(s *Sheet, before []Line, reform Reform) bool {
	folder := reform.Shared[0]
	lead, name, found := strings.Cut(before[0].text, folder)
	s.emit(before[0].with(lead + name))
	isFolder := strings.HasSuffix(folder, "/") || strings.HasSuffix(folder, `\`)
	return found && isFolder && len(before) == 1 && strings.HasSuffix(lead, " ") && name != ""
}

func proveCountRepeats(s *Sheet, before []Line, _ Reform) bool {
	for i := range before {
		if before[i].text != before[0].text {
			return false
		}
	}
	if before[0].text == "" {
		s.emit(noteFor(before, notice.Blank(len(before))))
		return true
	}
	s.emit(before[0], noteFor(before, notice.Repeated(len(before))))
	return true
}

func proveShareEnds(s *Sheet, before []Line, reform Reform) bool {
	start, end := reform.Shared[0], reform.Shared[1]
	return restoreEnds(s, before, reform.After, start, end, notice.SharedEnds(len(before), start, end))
}

func proveShareFolder(s *Sheet, before []Line, reform Reform) bool {
	return restoreEnds(s, before, reform.After, reform.Shared[0], "", notice.Folder(len(before), reform.Shared[0]))
}

func proveShareBlame(s *Sheet, before []Line, reform Reform) bool {
	// What is left starts with the line's number, so nothing of the file's own text has moved into the note.
	for _, text := range reform.After {
		if _, rest, numbered := cutNumber(strings.TrimLeft(text, " ")); !numbered || !strings.HasPrefix(rest, ") ") {
			return false
		}
	}
	return restoreEnds(s, before, reform.After, reform.Shared[0], "", notice.SharedEnds(len(before), reform.Shared[0], ""))
}

func restoreEnds(s *Sheet, before []Line, after []string, start, end, note string) bool {
	if len(after) != len(before) {
		return false
	}
	s.emit(noteFor(before[:1], note))
	for i := range before {
		if start+after[i]+end != before[i].text {
			return false
		}
		s.emit(before[i].with(after[i]))
	}
	return true
}

func proveDiffHeader(s *Sheet, before []Line, reform Reform) bool {
	if len(reform.After) == 0 {
		return false
	}
	path, ok := strings.CutPrefix(reform.After[0], "diff --git ")
	if !ok || before[0].text != "diff --git a/"+path+" b/"+path {
		return false
	}
	s.emit(before[0].with(reform.After[0]))
	rest := reform.After[1:]
	for _, line := range before[1:] {
		text := strings.TrimSuffix(line.text, "\t") // git puts a tab after a path with a space in it
		switch {
		case strings.HasPrefix(text, "@@"):
			return false // past here, "--- a/x" is a removed line
		case len(rest) > 0 && rest[0] == line.text:
			s.emit(line)
			rest = rest[1:]
		case text != "--- a/"+path && text != "+++ b/"+path && !strings.HasPrefix(text, "index "):
			return false
		}
	}
	return len(rest) == 0
}

func provePairLineEnds(s *Sheet, before []Line, _ Reform) bool {
	count := len(before) / 2
	removed, added := before[:count], before[len(before)-count:]
	if count == 0 || len(before)%2 == 1 && before[count].text != "---" {
		return false
	}
	gainsCR := strings.HasSuffix(added[0].text, "\r")
	for i := range count {
		was, is := removed[i].text, added[i].text
		if gainsCR {
			was += "\r"
		} else {
			is += "\r"
		}
		if was == "" || is == "" || was[1:] != is[1:] || was[:1]+is[:1] != "-+" && was[:1]+is[:1] != "<>" {
			return false
		}
	}
	if gainsCR {
		s.emit(noteFor(removed, notice.RemovedWithoutCRs(count)))
		s.emit(before[count:]...)
	} else {
		s.emit(before[:len(before)-count]...)
		s.emit(noteFor(added, notice.AddedWithoutCRs(count)))
	}
	return true
}
