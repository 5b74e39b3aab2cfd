package compress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	noticeStart = "[everest: shortened; A-B are lines of the original, "
	// For a client that has no tool to read a file with.
	losslessNotice = "[everest: lines A-B repeat earlier text]"
)

var noticePath = regexp.MustCompile(`^[^\n]*?/ctx/([0-9a-f]{12})\]`)

// NamedOriginals lists the ids that Everest's notices in a text name. Anyone can
// print such a line, so a caller trusts only ids that are in its store.
func NamedOriginals(text string) []string {
	var ids []string
	for len(ids) < 8 {
		var found bool
		if _, text, found = strings.Cut(text, "[everest: "); !found {
			break
		}
		if match := noticePath.FindStringSubmatch(text[:min(len(text), 1200)]); match != nil {
			ids = append(ids, match[1])
		}
	}
	return ids
}

func (j *job) render(pages []*page) Result {
	result := Result{Parts: slices.Clone(j.Parts), Kind: KindOther, Methods: j.methods, Targets: j.targets}
	for kind, bytes := range j.bytesByKind {
		if most := j.bytesByKind[result.Kind]; bytes > most || bytes == most && kind < result.Kind {
			result.Kind = kind
		}
	}
	var text strings.Builder
	decoded := 0
	for i, p := range pages {
		gaps := p.gaps()
		if len(gaps) > 0 && len(result.Gaps) == 0 {
			text.WriteString(j.notice() + "\n")
		}
		result.Gaps = append(result.Gaps, gaps...)
		for n, r := range p.rows {
			if n > 0 {
				text.WriteByte('\n')
			}
			text.WriteString(r.text)
		}
		endsPart := i == len(pages)-1 || pages[i+1].Part != p.Part
		if !endsPart || strings.HasSuffix(p.Text, "\n") {
			text.WriteByte('\n')
		}
		if i == len(pages)-1 && j.ExitCode != nil && len(result.Gaps) > 0 {
			if !strings.HasSuffix(p.Text, "\n") {
				text.WriteByte('\n')
			}
			fmt.Fprintf(&text, "[exit code %d]\n", *j.ExitCode)
		}
		if decoded += len(p.Text); endsPart {
			if decoded != len(j.Parts[p.Part]) && !slices.Contains(result.Methods, "unescaped") {
				result.Methods = append([]string{"unescaped"}, result.Methods...)
			}
			result.Parts[p.Part], decoded = text.String(), 0
			text.Reset()
		}
	}
	return result
}

func (j *job) notice() string {
	if j.Lossless {
		return losslessNotice
	}
	return noticeStart + j.OriginalPath + "]"
}

func (p *page) gaps() []Range {
	var gaps []Range
	for _, r := range p.rows {
		if r.role == roleGap || r.role == rolePointer || r.clipped {
			gaps = append(gaps, Range{int(r.first), int(r.last)})
		}
	}
	return gaps
}

// clearlySmaller decides whether a rewrite is worth sending.
func clearlySmaller(after, before []string) bool {
	bytes := func(parts []string) (n int) {
		for _, part := range parts {
			n += len(part)
		}
		return n
	}
	switch is, was := bytes(after), bytes(before); {
	case is >= was:
		return false
	case is < was/4:
		return true
	}
	is, was := roughTokens(after), roughTokens(before)
	return was-is >= max(24, was/64)
}

// roughTokens is a cheap stand-in for the tokenizer, which a request cannot wait for.
func roughTokens(parts []string) int {
	const letters, digits, spaces, symbols = 0, 1, 2, 3
	bytesPerToken := [...]int{letters: 7, digits: 3, spaces: 32, symbols: 2}
	classOf := func(c byte) int {
		switch {
		case isLetter(c) || c >= 0x80:
			return letters
		case isDigit(c):
			return digits
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
			return spaces
		}
		return symbols
	}
	tokens := 0
	for _, text := range parts {
		for start, end := 0, 0; start < len(text); start = end {
			class := classOf(text[start])
			for end = start + 1; end < len(text) && classOf(text[end]) == class; {
				end++
			}
			if text[start:end] != " " { // one space joins the next word
				tokens += 1 + (end-start-1)/bytesPerToken[class]
			}
		}
	}
	return tokens
}
