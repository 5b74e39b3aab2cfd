package compress

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
)

// markDiffs finds unified diffs by their structure. A patch is never folded as a log.
func (p *page) markDiffs() {
	inDiff := false
	for i := range p.rows {
		r := &p.rows[i]
		switch {
		case strings.HasPrefix(r.text, "diff --git ") || strings.HasPrefix(r.text, "@@ -") || strings.HasPrefix(r.text, "@@@ -"):
			inDiff = true
		case inDiff && r.text != "" && !strings.ContainsAny(r.text[:1], ` +-\`):
			inDiff = isDiffHeader(r.text) || dialect.HasTruncationMark(r.text)
		}
		if inDiff && r.role == rolePlain {
			r.role = roleDiff
		}
	}
}

func isDiffHeader(text string) bool {
	for _, start := range []string{"index ", "new ", "old ", "deleted ", "rename ", "copy ", "similarity ", "Binary "} {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return false
}

// foldGeneratedDiffs leaves out the changes to lock files and the like, and counts them.
func (p *page) foldGeneratedDiffs() {
	const minLines = 40 // a small change to a lock file is one to check
	var drop []bool
	for from := 0; from < len(p.rows); from++ {
		header := p.rows[from].text
		if p.rows[from].role != roleDiff || !strings.HasPrefix(header, "diff --git ") {
			continue
		}
		to := from + 1
		for to < len(p.rows) && p.rows[to].role == roleDiff && !strings.HasPrefix(p.rows[to].text, "diff --git ") {
			to++
		}
		file := header[strings.LastIndexByte(header, ' ')+1:]
		// An agent that names the file wants to see it.
		if isGenerated(file, p.rows[from:to]) && (to-from > minLines || size(p.rows[from:to]) > 4000) && !strings.Contains(p.Script.Text, path.Base(file)) {
			if drop == nil {
				drop = make([]bool, len(p.rows))
			}
			for i := from + 1; i < to; i++ {
				drop[i] = !slices.ContainsFunc(p.rows[max(from, i-3):min(to, i+2)], func(r row) bool { return p.focus().lines[r.first] })
			}
		}
		from = to - 1
	}
	if drop != nil && p.omit(func(i int) bool { return drop[i] }, p.countChanges) {
		p.used("generated files folded")
		p.found = KindDiff
	}
}

func isGenerated(file string, diff []row) bool {
	return command.IsGenerated(file) || slices.ContainsFunc(diff[:min(len(diff), 12)], func(r row) bool {
		return strings.Contains(r.text, "Code generated ") && strings.Contains(r.text, "DO NOT EDIT") || strings.Contains(r.text, "// @generated")
	})
}

func (p *page) countChanges(from, to int) string {
	counts := map[byte]int{}
	for _, r := range p.rows[from:to] {
		if r.text != "" && !strings.HasPrefix(r.text, "+++ ") && !strings.HasPrefix(r.text, "--- ") {
			counts[r.text[0]]++
		}
	}
	return fmt.Sprintf("changes to a generated file, +%d -%d lines", counts['+'], counts['-'])
}
