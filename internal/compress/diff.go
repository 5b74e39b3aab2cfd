package compress

import "strings"

// markDiffs finds unified diffs by their structure. A patch is never folded as a log.
func (p *page) markDiffs() {
	inDiff := false
	for i := range p.rows {
		r := &p.rows[i]
		switch {
		case strings.HasPrefix(r.text, "diff --git ") || strings.HasPrefix(r.text, "@@ -") || strings.HasPrefix(r.text, "@@@ -"):
			inDiff = true
		case inDiff && r.text != "" && !strings.ContainsAny(r.text[:1], ` +-\`):
			inDiff = isDiffHeader(r.text) || strings.Contains(r.text, " truncated…")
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
