package symbols

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// Of a line that holds several declarations, no more than this is shown beside the one that was asked for.
const maxNeighbourBytes = 400

// A Snippet is one declaration's source.
type Snippet struct {
	Name, File         string
	StartLine, EndLine int
	Doc                string // the comment above it
	Body               string // whole lines, as they are in the file
	FileBytes          int
	Notes              []string // what is uncertain
}

// Snippet finds a symbol's source. A name with several meanings gives an *AmbiguousError.
func (p *Project) Snippet(ctx context.Context, symbol string) (Snippet, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.update(ctx); err != nil {
		return Snippet{}, err
	}
	for range 3 {
		d, err := p.find(ctx, symbol)
		if err != nil {
			return Snippet{}, err
		}
		parsed := d.file.digest
		if source := p.source(d.file, nil); d.file.digest == parsed {
			return d.snippet(source), nil
		}
	}
	return Snippet{}, fmt.Errorf("the file of %s keeps changing; try again", symbol)
}

func (d *declaration) snippet(source []byte) Snippet {
	s := Snippet{Name: d.qualified(), File: d.file.path, StartLine: d.startLine, EndLine: d.endLine, FileBytes: int(d.file.stamp.size)}
	start := bytes.LastIndexByte(source[:d.start], '\n') + 1
	end := len(source)
	if newline := bytes.IndexByte(source[d.end:], '\n'); newline >= 0 {
		end = d.end + newline + 1
	}
	if d.start-start > maxNeighbourBytes || end-d.end > maxNeighbourBytes {
		start, end = d.start, d.end
	} else {
		s.Doc = commentAbove(string(source[:start]), d.file.language.family)
	}
	s.Body = string(source[start:end])
	if d.damaged {
		s.Notes = append(s.Notes, "the parser did not understand all of it, so its end is uncertain")
	}
	return s
}

// commentAbove gives the comment lines with which a text ends.
func commentAbove(text string, f family) string {
	marker := "//"
	if f == python {
		marker = "#"
	}
	start := len(text)
	for start > 0 {
		lineStart := strings.LastIndexByte(text[:start-1], '\n') + 1
		line := strings.TrimSpace(text[lineStart:start])
		if opening := strings.LastIndex(text[:start], "/*"); f != python && strings.HasSuffix(line, "*/") && opening >= 0 {
			lineStart = strings.LastIndexByte(text[:opening], '\n') + 1
			if strings.TrimSpace(text[lineStart:opening]) != "" {
				break
			}
		} else if !strings.HasPrefix(line, marker) {
			break
		}
		start = lineStart
	}
	return strings.TrimRight(text[start:], "\r\n")
}
