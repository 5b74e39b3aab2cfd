package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
)

var (
	pageStart   = regexp.MustCompile(`(?i)<!doctype html|<html[ >]`)
	machinePart = regexp.MustCompile(`<(script|style|svg)\b[^>]*>`)
)

func (p *page) isWebPage() bool {
	const opening = 2000
	return p.Script.Only(command.Fetch) && pageStart.MatchString(p.Text[:min(len(p.Text), opening)])
}

// proposeWebPage leaves out a fetched page's scripts, styles and drawings.
func proposeWebPage(p *page, proposal *proposal) {
	const method = "a page's scripts and styles left out"
	if !p.isWebPage() {
		return
	}
	lines := p.lines()
	mayGo := func(i int) bool {
		return lines[i].Role == check.Plain && !lines[i].MustKeep() && !p.focus().holds(&lines[i])
	}
	for i := 0; i < len(lines); i++ {
		stretches, open := machineParts(lines[i].Text())
		inside := check.Inside{Span: check.Span{From: i + 1, To: i + 1}, Element: open}
		for open != "" && inside.To < len(lines) && mayGo(inside.To) && !strings.Contains(lines[inside.To].Text(), "</"+open) {
			inside.To++
		}
		switch {
		case sizeOf(lines[inside.From:inside.To]) > opaqueRun:
			proposal.add(inside, method, KindWeb)
			proposal.taken[i] = true // the opening must stay as it is
			i = inside.To - 1
		case mayGo(i):
			proposal.clip(lines, i, stretches, method, KindWeb)
		}
	}
}

// machineParts gives the long insides of such elements within a line, and the name of one that stays open at its end.
func machineParts(text string) (stretches []check.Span, open string) {
	for at := 0; ; {
		match := machinePart.FindStringSubmatchIndex(text[at:])
		if match == nil {
			return stretches, ""
		}
		tag := text[at+match[0] : at+match[1]]
		element := text[at+match[2] : at+match[3]]
		at += match[1]
		// A script of JSON is the page's data.
		if strings.Contains(tag, "json") || strings.HasSuffix(tag, "/>") {
			continue
		}
		length := strings.Index(text[at:], "</"+element)
		if length < 0 {
			return stretches, element
		}
		if length > opaqueRun {
			stretches = append(stretches, check.Span{From: at, To: at + length})
		}
		at += length
	}
}
