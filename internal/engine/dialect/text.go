package dialect

import (
	"regexp"
	"slices"
	"strings"
)

// A header or a warning is looked for in this many bytes.
const maxOpening = 512

// ResultHeader gives the header that an agent has put at the start of a result, or "".
func ResultHeader(text string) string {
	return opening(text, func(d *Dialect) *regexp.Regexp { return d.ResultHeader })
}

// ResultFooter gives the lines that an agent has put at the end of a result, or "".
func ResultFooter(text string) string {
	// Only whole lines are looked at, so that the start of one cannot be mistaken.
	from := max(0, len(text)-maxOpening)
	if from > 0 {
		_, lines, _ := strings.Cut(text[from:], "\n")
		from = len(text) - len(lines)
	}
	return firstMatch(text[from:], func(d *Dialect) *regexp.Regexp { return d.ResultFooter })
}

// IsShortenedByAgent reports whether an agent has put a short form of its own in an output's place.
func IsShortenedByAgent(text string) bool {
	return opening(text, func(d *Dialect) *regexp.Regexp { return d.OwnShortening }) != ""
}

// IsStump reports whether a text is what an agent has left of an old result.
func IsStump(text string) bool {
	return firstMatch(text[max(0, len(text)-maxOpening):], func(d *Dialect) *regexp.Regexp { return d.Stump }) != ""
}

// Echo gives the repetition of the command with which an agent has started a result, before its header, or "".
func Echo(text string) string {
	const maxLines = 200
	for _, d := range table {
		if d.Echo == "" || !strings.HasPrefix(text, d.Echo) {
			continue
		}
		length, lines := 0, 0
		for line := range strings.Lines(text) {
			length += len(line)
			lines++
			if d.ResultHeader.MatchString(text[length:min(len(text), length+maxOpening)]) {
				return text[:length]
			}
			if lines == maxLines {
				break
			}
		}
	}
	return ""
}

// IsWrapped reports whether a text opens with the JSON that an agent puts around a command's output, perhaps inside a script's own.
func IsWrapped(text string) bool {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[{") {
		return false
	}
	opening, _, _ := strings.Cut(text[:min(len(text), maxOpening)], "\n")
	return slices.ContainsFunc(table, func(d *Dialect) bool { return d.Wrapper != nil && d.Wrapper.MatchString(opening) })
}

// Noise gives the pieces of one line of an agent's wrapping that tell the model nothing.
func Noise(line string) (pieces []string) {
	for _, d := range table {
		switch {
		case d.Noise == nil:
		case !strings.Contains(line, `"`):
			pieces = append(pieces, d.Noise.FindAllString(line[:min(len(line), maxOpening)], 1)...)
		case d.Wrapper != nil:
			// Outside the wrapper, such names are a tool's own data.
			const maxWrappers = 64
			for _, wrapper := range d.Wrapper.FindAllString(line, maxWrappers) {
				pieces = append(pieces, d.Noise.FindAllString(wrapper, -1)...)
			}
		}
	}
	return pieces
}

// TruncationWarning gives the warning with which an agent starts an output that it has cut, or "".
func TruncationWarning(output string) string {
	return opening(output, func(d *Dialect) *regexp.Regexp { return d.TruncationWarning })
}

func opening(text string, patternOf func(*Dialect) *regexp.Regexp) string {
	return firstMatch(text[:min(len(text), maxOpening)], patternOf)
}

func firstMatch(text string, patternOf func(*Dialect) *regexp.Regexp) string {
	for _, d := range table {
		if pattern := patternOf(d); pattern != nil {
			if found := pattern.FindString(text); found != "" {
				return found
			}
		}
	}
	return ""
}

// HasTruncationMark reports whether an agent has cut something out of a text.
func HasTruncationMark(text string) bool { return len(TruncationMarks(text)) > 0 }

// TruncationMarks gives the start and the end of each place where it has.
func TruncationMarks(text string) (marks [][]int) {
	const word, reach = " truncated", 32
	// A regular expression is slow on a long line, so it only sees what is around the word.
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return marks
		}
		start := max(from, from+at-reach)
		from += at + len(word)
		for _, d := range table {
			if d.TruncationMark == nil {
				continue
			}
			if found := d.TruncationMark.FindStringIndex(text[start:min(len(text), from+len("] ..."))]); found != nil {
				marks = append(marks, []int{start + found[0], start + found[1]})
			}
		}
	}
}

// Receipt gives the first line of a result, if it only says that a file was written, and the folder that it names.
func Receipt(text string) (line, folder string) {
	line, _, _ = strings.Cut(text[:min(len(text), maxOpening)], "\n")
	for _, d := range table {
		if d.Receipt == nil {
			continue
		}
		if match := d.Receipt.FindStringSubmatch(line); match != nil && len(line) < maxOpening {
			return line, match[1]
		}
	}
	return "", ""
}

// AnnouncesScript reports whether a result says that the script with an id is still running.
func AnnouncesScript(text, id string) bool {
	for _, d := range table {
		if d.RunningScript != "" && strings.HasPrefix(text, d.RunningScript+id+"\n") {
			return true
		}
	}
	return false
}

// SplitReminders parts a text from the notes that an agent has appended to it, each on
// lines of its own. Stored keys leave the notes out, so the place of the split must never change.
func SplitReminders(text string) (own, reminders string) {
	end := len(text)
	for _, d := range table {
		if d.ReminderTag == "" {
			continue
		}
		for strings.HasSuffix(strings.TrimRight(text[:end], "\n"), "</"+d.ReminderTag+">") {
			start := strings.LastIndex(text[:end], "\n<"+d.ReminderTag+">")
			if start < 0 {
				break
			}
			end = len(strings.TrimSuffix(text[:start], "\n"))
		}
	}
	return text[:end], text[end:]
}

// OnlyReminders reports whether a text holds nothing but an agent's notes.
func OnlyReminders(text string) bool {
	text = "\n" + strings.TrimSpace(text) + "\n"
	for _, d := range table {
		// What follows a closing tag on its line is not the agent's.
		closing := "</" + d.ReminderTag + ">"
		if strings.Count(text, closing) != strings.Count(text, closing+"\n") {
			return false
		}
	}
	own, reminders := SplitReminders(text)
	return reminders != "" && strings.TrimSpace(own) == ""
}

// MentionsReminder reports whether the opening of a text, which may still be escaped, names a
// reminder's tag. It spares a caller decoding every text for OnlyReminders.
func MentionsReminder(opening string) bool {
	for _, d := range table {
		if d.ReminderTag != "" && strings.Contains(opening, d.ReminderTag) {
			return true
		}
	}
	return false
}
