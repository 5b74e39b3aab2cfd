package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"everestagi.com/everest/internal/mcp/symbols"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/excerpt"
)

const (
	defaultSnippetLines = 300
	architectureTokens  = 2500
	maxDocBytes         = 2000
	// Codex gives up on a tool after a minute.
	codeTimeLimit = 20 * time.Second
)

// bounded answers within a limit, even while the parser is in C code that cannot be interrupted.
func bounded(run toolFunc, limit time.Duration) toolFunc {
	type answer struct {
		text string
		err  error
	}
	return func(s *server, ctx context.Context, args arguments) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		answered := make(chan answer, 1)
		go func() {
			text, err := s.guarded(ctx, run, args)
			answered <- answer{text, err}
		}()
		select {
		case a := <-answered:
			if ctx.Err() == nil {
				return a.text, a.err
			}
		case <-ctx.Done():
		}
		return "", fmt.Errorf("no answer within %v; name a file or folder, as in folder:name, or use grep", limit)
	}
}

type snippetResult struct {
	Symbol    string `json:"symbol"`
	File      string `json:"file"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Doc       string `json:"doc,omitempty"`
	Body      string `json:"body"`
	FileBytes int    `json:"file_bytes"`
	Note      string `json:"note,omitempty"`
}

func (s *server) snippet(ctx context.Context, args arguments) (string, error) {
	found, err := s.code.Snippet(ctx, args["symbol"])
	if err != nil {
		return candidatesOr(err)
	}
	body, rest, err := excerpt.Selection{First: 1, Last: excerpt.CountLines(found.Body)}.Page(found.Body,
		excerpt.Size{Bytes: pageBytes - maxDocBytes, Lines: args.count("max_lines", defaultSnippetLines)})
	if err != nil {
		return "", err
	}
	notes := found.Notes
	if rest != nil {
		notes = append(notes, fmt.Sprintf("cut short: the rest is lines %d-%d of the file", found.StartLine+rest.First-1, found.EndLine))
	}
	if fits, _ := excerpt.Fit(found.Doc, maxDocBytes); fits < len(found.Doc) {
		found.Doc = found.Doc[:fits] + "…"
	}
	result := snippetResult{
		found.Name, found.File, found.StartLine, found.EndLine, found.Doc, strings.TrimSuffix(body, "\n"), found.FileBytes, strings.Join(notes, "; "),
	}
	text := result.asJSON()
	if s.forAgent.Load() {
		text = result.asText()
	}
	s.recordSaving(found.FileBytes - len(text))
	return text, nil
}

func (r snippetResult) asJSON() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // strings and numbers always encode
	return strings.TrimSuffix(text.String(), "\n")
}

// asText is for a model, which copies source best as it stands in the file. Codex's code mode
// prints a tool's answer as JSON, so a line's end in asJSON would reach the model as \\n.
func (r snippetResult) asText() string {
	text := fmt.Sprintf("%s %s:%d-%d", r.Symbol, r.File, r.StartLine, r.EndLine)
	if r.Doc != "" {
		text += ", below its comment\n" + r.Doc
	}
	text += "\n" + r.Body
	if r.Note != "" {
		text += "\n[" + r.Note + "]"
	}
	return text
}

// recordSaving takes a negative number too: a small file is cheaper to read whole.
func (s *server) recordSaving(bytes int) {
	now := time.Now()
	entry := store.Entry{Run: s.Run, At: now, Line: store.LineSnippet, Count: 1, Bytes: int64(bytes)}
	if err := s.env.Store.Write(store.Batch{Entries: []store.Entry{entry}}, now); err != nil {
		s.env.Log.Warn("a snippet's saving could not be recorded", "cause", err)
	}
}

func (s *server) trace(ctx context.Context, args arguments) (string, error) {
	chain, err := s.code.Trace(ctx, args["from"], args["to"])
	if err != nil {
		return candidatesOr(err)
	}
	return chain, nil
}

func (s *server) impact(ctx context.Context, args arguments) (string, error) {
	users, err := s.code.Impact(ctx, args["symbol"])
	if err != nil {
		return candidatesOr(err)
	}
	return users, nil
}

func (s *server) architecture(ctx context.Context, args arguments) (string, error) {
	return s.code.Architecture(ctx, args["path"], architectureTokens)
}

// candidatesOr answers an ambiguous name with its candidates, which is no failure.
func candidatesOr(err error) (string, error) {
	if ambiguous, ok := errors.AsType[*symbols.AmbiguousError](err); ok {
		return ambiguous.Error(), nil
	}
	return "", err
}
