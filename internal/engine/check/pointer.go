package check

import (
	"errors"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

const (
	// MinPointed is the fewest lines that a pointer stands for.
	MinPointed = 12
	// MaxUnnumbered is the most lines that it stands for in a numbered read, if they were shown with no numbers.
	// The lines between such pointers let the model tell any line's number.
	MaxUnnumbered = 18
	// MaxPatchReach is how far below a file's header a diff may point at the model's patch. It keeps the proof linear.
	MaxPatchReach = 2000
	// Lead is how many lines stay in sight before a pointer. By them the model finds the earlier run.
	Lead = 2
)

// A Subject is what an output is of. A pointer stays within one.
type Subject struct {
	Commands []string
	Stems    []string // each command's words up to its first option
	Files    []string // that it reads or writes
	// Numbered is set if it numbers a file's lines, and Written if the text is the model's own, from a call.
	Numbered, Written bool
}

// Overlaps reports whether two subjects have a command, a stem or a file in common. But for a diff's pointer
// to the model's own patch, every pointer leads to such a subject.
func (s Subject) Overlaps(other Subject) bool {
	return s.SharesCommand(other) || s.SharedStem(other) != "" || len(s.SharedFiles(other)) > 0
}

// SharesCommand reports whether two subjects have a command in common.
func (s Subject) SharesCommand(other Subject) bool {
	return slices.ContainsFunc(s.Commands, func(command string) bool { return command != "" && slices.Contains(other.Commands, command) })
}

// SharedStem gives the last command of s that another subject ran too, perhaps with other options. It gives "" if there is none.
func (s Subject) SharedStem(other Subject) string {
	for _, stem := range slices.Backward(s.Stems) {
		if slices.Contains(other.Stems, stem) {
			return stem
		}
	}
	return ""
}

// HasFile reports whether a file is one of the subject's. One may be named from a deeper folder than the other.
func (s Subject) HasFile(file string) bool {
	return slices.ContainsFunc(s.Files, func(own string) bool { return endsPath(file, own) || endsPath(own, file) })
}

// SharedFiles lists the files of s that another subject has too.
func (s Subject) SharedFiles(other Subject) (files []string) {
	for _, file := range s.Files {
		if other.HasFile(file) {
			files = append(files, file)
		}
	}
	return files
}

func endsPath(long, short string) bool {
	folder, found := strings.CutSuffix(long, short)
	return found && short != "" && (folder == "" || strings.HasSuffix(folder, "/"))
}

// A ShownLine is a line that the model has, without its number.
type ShownLine struct {
	Text   string
	Number int32 // 0 if it had none
}

// Shown is an earlier result, as the model reads it.
type Shown struct {
	id      int
	subject Subject
	lines   []ShownLine
}

// ReadShown reads the texts that were sent for a result. Facts.Targets will give back its id.
func ReadShown(id int, subject Subject, texts []string) *Shown {
	shown := &Shown{id: id, subject: subject}
	marked := len(texts) > 0 && (notice.ExplainsNumbering(texts[0]) || subject.Numbered && notice.OpensWithMark(texts[0]))
	for _, text := range texts {
		shown.lines = slices.Grow(shown.lines, strings.Count(text, "\n")+1)
		next, sinceMark := 0, MarkEvery
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			if number, isMark := notice.ParseLineMark(line); isMark && marked {
				next, sinceMark = number, 0
				continue
			}
			number, content, numbered := cutLineNumber(line)
			switch {
			case sinceMark < MarkEvery:
				shown.lines = append(shown.lines, ShownLine{line, int32(next + sinceMark)})
				sinceMark++
			case numbered && subject.Numbered && !marked:
				shown.lines = append(shown.lines, ShownLine{content, int32(number)})
			default:
				shown.lines = append(shown.lines, ShownLine{Text: line})
			}
		}
	}
	return shown
}

// Lines gives what the model has.
func (s *Shown) Lines() []ShownLine { return s.lines }

// A Pointer stands for lines that the model can see earlier, after the same Lead lines.
type Pointer struct {
	Span
	// Subject is that of the sheet.
	Subject Subject
	// Earlier is nil for lines further up the same sheet.
	Earlier *Shown
	// At is the index there of the line that equals the first one. Marks do not count.
	At int
}

func (p Pointer) prove(s *Sheet, before []Line) error {
	// Lines of the file, as against the marks between them.
	run := slices.DeleteFunc(slices.Clone(before), func(line Line) bool { return line.IsMark() })
	if len(run) < MinPointed {
		return errors.New("a pointer stands for too few lines")
	}
	lead := s.lastInSight(Lead)
	earlier, where, err := p.target(s, run, len(lead))
	if err != nil {
		return err
	}
	if len(lead) < Lead || len(earlier) != Lead+len(run) {
		return errors.New("a pointer has nothing to be found by")
	}
	for i, line := range slices.Concat(lead, run) {
		if line.text != earlier[i].Text {
			return errors.New("a pointer does not expand to the same text")
		}
	}
	if err := s.mayTakeAway(run, Plain, Source, Hit, Diff, JSON, Diagnostic); err != nil {
		return err
	}
	pointed, err := numbersOf(run, earlier[Lead:])
	if err != nil {
		return err
	}
	pointed.Where = where
	s.emit(noteFor(before, notice.Pointer(pointed)))
	// The count starts afresh after a pointer.
	if p.To < len(s.lines) && s.lines[p.To].number > 0 {
		s.emit(noteFor(s.lines[p.To:p.To+1], notice.LineMark(s.lines[p.To].Number())))
	}
	return nil
}

// IsMark reports whether a line is one of Renumber's marks.
func (l *Line) IsMark() bool { return l.Role == Note && strings.HasPrefix(l.text, "@") }

// lastInSight gives the last lines so far, marks aside.
func (s *Sheet) lastInSight(count int) (lines []Line) {
	for i := len(s.out) - 1; i >= 0 && len(lines) < count; i-- {
		if !s.out[i].IsMark() {
			lines = append(lines, s.out[i])
		}
	}
	slices.Reverse(lines)
	return lines
}

// target gives the earlier lines, lead and all, and the words that name their place.
func (p Pointer) target(s *Sheet, run []Line, lead int) (lines []ShownLine, where string, err error) {
	from, to := p.At-lead, p.At+len(run)
	if p.Earlier == nil {
		// A file's own repeats stay: the agent may have to edit each of them.
		if err := haveRoles(run, Plain, Hit, JSON, Diagnostic); err != nil {
			return nil, "", err
		}
		for i := from; i < to && s.inSightBefore(i, p.From); i++ {
			lines = append(lines, ShownLine{Text: s.lines[i].text})
		}
		return lines, notice.Above, nil
	}
	if from < 0 || to > len(p.Earlier.lines) {
		return nil, "", errors.New("a pointer lies outside the earlier result")
	}
	files := p.Subject.SharedFiles(p.Earlier.subject)
	ofFile := haveRoles(run, Source) == nil
	switch {
	case len(files) == 1 && ofFile && p.Earlier.subject.Written:
		where = notice.WrittenTo(shortPath(files[0]))
	case len(files) == 1 && ofFile:
		where = notice.ForFile(shortPath(files[0]))
	case p.Subject.SharesCommand(p.Earlier.subject):
		where = notice.ForCommand
	case len(files) > 1 && ofFile:
		where = notice.ForOneOfFiles
	case p.Earlier.subject.Written && p.Earlier.subject.HasFile(s.diffedFile(p.Span)):
		where = notice.PatchTo(shortPath(s.diffedFile(p.Span)))
	case p.Subject.SharedStem(p.Earlier.subject) != "" && haveRoles(run, Plain, Diff, JSON, Diagnostic) == nil:
		where = notice.ForStem(p.Subject.SharedStem(p.Earlier.subject))
	default:
		return nil, "", errors.New("a pointer leads to another file or command")
	}
	if !slices.Contains(s.Facts.Targets, p.Earlier.id) {
		s.Facts.Targets = append(s.Facts.Targets, p.Earlier.id)
	}
	return p.Earlier.lines[from:to], where, nil
}

// diffedFile gives the file in whose diff all of some lines lie, or "".
func (s *Sheet) diffedFile(span Span) string {
	for i := span.To - 1; i >= max(0, span.To-MaxPatchReach) && s.lines[i].Role == Diff; i-- {
		if file, isHeader := strings.CutPrefix(s.lines[i].text, "diff --git "); isHeader {
			if i >= span.From {
				return ""
			}
			return file
		}
	}
	return ""
}

// shortPath keeps the end of a long path, which is what tells files apart.
func shortPath(file string) string {
	if parts := strings.Split(file, "/"); len(file) > 40 && len(parts) > 3 {
		return "…/" + strings.Join(parts[len(parts)-2:], "/")
	}
	return file
}

// numbersOf makes sure that the number of every line can still be told.
func numbersOf(run []Line, earlier []ShownLine) (notice.Pointed, error) {
	pointed := notice.Pointed{Lines: len(run)}
	numberedBefore := earlier[0].Number > 0
	for i := range run {
		if run[0].number == 0 && run[i].number != 0 || run[0].number != 0 && run[i].number != run[0].number+int32(i) {
			return pointed, errors.New("a pointer spans two runs of numbers")
		}
		numberedBefore = numberedBefore && earlier[i].Number == earlier[0].Number+int32(i)
	}
	if run[0].number == 0 {
		return pointed, nil
	}
	pointed.Numbers = notice.Range{First: run[0].Number(), Last: run[len(run)-1].Number()}
	if numberedBefore {
		pointed.Before = notice.Range{First: int(earlier[0].Number), Last: int(earlier[len(run)-1].Number)}
	} else if len(run) > MaxUnnumbered {
		return pointed, errors.New("a pointer hides the numbers that were asked for")
	}
	return pointed, nil
}
