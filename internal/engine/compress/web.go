package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

var (
	pageStart   = regexp.MustCompile(`(?i)<!doctype html|<html[ >]`)
	machinePart = regexp.MustCompile(`(?i)<(script|style|svg)\b[^>]*>`)
	linkOnly    = regexp.MustCompile(`^\s*(?:[-*+] +)?(?:\[[^\]]*\]\([^)]*\)|(?:<li[^>]*>\s*)?<a [^>]*>[^<]*</a>\s*(?:</li>)?)\s*$`)
)

// foldWebPage leaves out a fetched page's scripts, styles and drawings, and the middle of its long lists of links.
func (p *page) foldWebPage() {
	if !p.Script.Only(command.Fetch) {
		return
	}
	drop, what := make([]bool, len(p.rows)), make([]string, len(p.rows))
	if pageStart.MatchString(p.Text[:min(len(p.Text), 2000)]) {
		p.markMachineParts(drop, what)
	}
	const longList, shown = 30, 5
	for from, to := 0, 0; from < len(p.rows); from = to + 1 {
		for to = from; to < len(p.rows) && len(p.rows[to].text) < 400 && linkOnly.MatchString(p.rows[to].text); {
			to++
		}
		for i := from + shown; to-from >= longList && i < to-1; i++ {
			drop[i], what[i] = true, "more links"
		}
	}
	if p.omit(func(i int) bool { return drop[i] && !p.focus().lines[p.rows[i].first] }, func(from, _ int) string { return what[from] }) {
		p.used("page furniture folded")
		p.found = KindWeb
	}
}

func (p *page) markMachineParts(drop []bool, what []string) {
	open := ""
	for i := range p.rows {
		r := &p.rows[i]
		var spans [][2]int
		for at := 0; at <= len(r.text); {
			if open == "" {
				match := machinePart.FindStringSubmatchIndex(r.text[at:])
				if match == nil {
					break
				}
				// A script of JSON is the page's data.
				if tag := r.text[at+match[0] : at+match[1]]; !strings.Contains(tag, "json") && !strings.HasSuffix(tag, "/>") {
					open = r.text[at+match[2] : at+match[3]]
				}
				at += match[1]
				continue
			}
			length := strings.Index(r.text[at:], "</"+open)
			if length < 0 && at == 0 {
				drop[i], what[i] = true, "the inside of <"+open+">"
			}
			if length < 0 {
				break
			} else if length > opaqueRun && !containsAny(r.text[at:at+length], p.focus().terms) {
				spans = append(spans, [2]int{at, at + length})
			}
			at, open = at+length, ""
		}
		if len(spans) > 0 {
			r.text, r.clipped, p.found = withGaps(r.text, spans), true, KindWeb
			p.used("page furniture folded")
		}
	}
}
