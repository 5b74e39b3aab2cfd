package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/logfold"
)

// nature tells how freely the section may be folded. It goes by the command, unless the text is plainly an answer.
func (p *page) nature() logfold.Nature {
	answers := p.Script.Answers()
	logs := p.Script.Logs() || p.stamped && !answers
	switch {
	case answers && !logs, isYAML(p.Text), isDryRun(p.Text):
		return logfold.Answer
	case logs && !answers:
		return logfold.KnownLog
	}
	return logfold.Unknown
}

// isYAML recognises a rendered config by its first lines.
func isYAML(text string) bool {
	const sample = 100 // lines
	written, children, others := 0, 0, 0
	parentIndent := -1 // of the last line, if that was a key with no value
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if content == "" || content == "---" || content[0] == '#' {
			continue
		}
		written++
		key, value, _ := strings.Cut(content, " ")
		if key != "-" && !strings.HasSuffix(key, ":") {
			others++
		}
		if parentIndent >= 0 && (indentOf(line) > parentIndent || key == "-") {
			children++
		}
		parentIndent = -1
		if value == "" {
			parentIndent = indentOf(line)
		}
		if written == sample || others*10 > sample {
			break
		}
	}
	return others*10 <= written && children*10 > written
}

// isDryRun reports whether a program's opening or last line says that it has only shown what it would do.
func isDryRun(text string) bool {
	const reach = 200 // bytes
	first := text[:min(len(text), reach)]
	end := strings.TrimSpace(text[max(0, len(text)-reach):])
	last := end[strings.LastIndexByte(end, '\n')+1:]
	words := strings.Fields(strings.ToLower(strings.Map(spaceForPunctuation, first+" "+last)))
	at := slices.Index(words, "dry")
	return at >= 0 && at+1 < len(words) && words[at+1] == "run" || slices.Contains(words, "dryrun")
}

// spaceForPunctuation leaves a name such as "test_dry_run" or "cmd/dry" in one piece.
func spaceForPunctuation(r rune) rune {
	if strings.ContainsRune("-[]():,.!", r) {
		return ' '
	}
	return r
}
