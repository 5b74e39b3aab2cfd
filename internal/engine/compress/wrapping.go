package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/dialect"
)

// dropEcho takes the command out of the agent's header. The model has it in its own call.
func dropEcho(p *page) []check.Edit {
	echo := dialect.Echo(p.Text)
	if echo == "" || !strings.HasPrefix(p.Text[len(echo):], "Chunk ID: ") {
		return nil
	}
	return []check.Edit{check.Reform{Span: check.Span{To: strings.Count(echo, "\n")}, Rule: check.DropEcho}}
}

// dropFolder leaves only the file's name in the receipt for an edit. The model has the path in its own call.
func dropFolder(p *page) []check.Edit {
	_, folder := dialect.Receipt(p.Text)
	if folder == "" {
		return nil
	}
	return []check.Edit{check.Reform{Span: oneLine(0), Rule: check.DropFolder, Shared: []string{folder}}}
}

// dropNoise takes ids, token counts and times under a second out of the agent's wrapping.
func dropNoise(p *page) (edits []check.Edit) {
	lines := p.lines()
	for i := range lines {
		if pieces := dialect.Noise(lines[i].Text()); len(pieces) > 0 {
			edits = append(edits, check.Reform{Span: oneLine(i), Rule: check.DropNoise, Shared: pieces})
		}
	}
	p.truncated = dialect.TruncationWarning(p.Text) != ""
	return edits
}

// markTruncations keeps the marks that stand where the agent has cut the output.
func markTruncations(p *page) {
	if occurrences(p.Text, " truncated", 1) == nil {
		return
	}
	lines := p.lines()
	for i := range lines {
		if dialect.HasTruncationMark(lines[i].Text()) {
			lines[i].KeepTruncation()
			p.truncated = true
		}
	}
}
