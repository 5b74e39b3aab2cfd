package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/excerpt"
)

const (
	// A page stays below each agent's own truncation: Codex's 40,000 bytes, and OpenCode's 2,000 lines.
	pageBytes = 24_000
	pageLines = 1500

	defaultHits, maxHits = 5, 50
	searchPatience       = 10 * time.Second
	previewBytes         = 80
)

func (s *server) crush(ctx context.Context, args arguments) (string, error) {
	s.startRewriter.Do(func() {
		options := s.env.RewriteOptions()
		options.Enabled = nil // "everest off" does not apply: the agent has asked for this
		s.rewriter = rewrite.New(options)
	})
	decision := s.rewriter.Shorten(ctx, rewrite.Text{Output: args["text"], Run: s.Run})
	if decision.Parts == nil {
		return args["text"], nil
	}
	if err := s.env.Store.File(decision.Key.ID(), s.Project); err != nil {
		s.env.Log.Warn("an original could not be filed under its project", "id", decision.Key.ID(), "cause", err)
	}
	return strings.Join(decision.Parts, ""), nil
}

func (s *server) externalize(_ context.Context, args arguments) (string, error) {
	text := args["text"]
	now := time.Now()
	id, err := s.env.Store.SaveText(text, s.Project, now.Add(time.Duration(s.env.Config.Context.TTLMinutes)*time.Minute))
	if err != nil {
		return "", fmt.Errorf("the text was not stored, so keep it: %w", err)
	}
	// A proxy sweeps the store too, but a user of the MCP server may run none.
	s.housekeeper.NoteGrowth(len(text))
	s.housekeeper.Wake(now)
	preview, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if fits, _ := excerpt.Fit(preview, previewBytes); fits < len(preview) {
		preview = preview[:fits] + "…"
	}
	return fmt.Sprintf("[ctx-%s: %s stored, starting %q; use context_retrieve, or read %s]",
		id, lineCount(text), strings.TrimSpace(preview), s.env.Store.OriginalPath(id)), nil
}

func (s *server) retrieve(_ context.Context, args arguments) (string, error) {
	id, ok := store.ParseID(strings.TrimSpace(args["id"]))
	if !ok {
		return "", errors.New("an id is 12 hex digits, alone, after ctx-, or at the end of an original's path")
	}
	selection, err := excerpt.Parse(args["lines"], args["grep"])
	if err != nil {
		return "", err
	}
	original, err := s.env.Store.Original(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && original == "" {
		return "", fmt.Errorf("ctx-%s has expired, or never existed. Do not retry; run the command again if you need its output", id)
	}
	if err != nil {
		return "", err
	}
	if !s.env.Store.IsOpenTo(s.Project, id) {
		return "", fmt.Errorf("ctx-%s is not one of this project's originals. Do not retry", id)
	}
	s.env.Store.TouchOriginal(id, time.Now())
	page, rest, err := selection.Page(original, excerpt.Size{Bytes: pageBytes, Lines: pageLines})
	if rest == nil {
		return page, err
	}
	if !strings.HasSuffix(page, "\n") {
		page += "\n"
	}
	return fmt.Sprintf("%s[%s in all; for more, repeat with lines=%q]", page, lineCount(original), rest.Lines()), nil
}

func (s *server) search(ctx context.Context, args arguments) (string, error) {
	found, err := s.env.Store.Search(ctx, store.Query{
		Text: args["query"], Project: s.Project, Run: s.Run, Limit: min(args.count("limit", defaultHits), maxHits), Patience: searchPatience,
	})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	if len(found.Hits) == 0 {
		fmt.Fprintf(&text, "No match in this project's %s.\n", brief.Counted(found.Searched, "original"))
	}
	for i, hit := range found.Hits {
		if _, cost := excerpt.Fit(text.String()+hit.Fragment, pageBytes+1); cost > pageBytes-500 {
			fmt.Fprintf(&text, "[%d more did not fit]\n", len(found.Hits)-i)
			break
		}
		fmt.Fprintf(&text, "ctx-%s line %d", hit.ID, hit.Line)
		if command, _, _ := strings.Cut(hit.Command, "\n"); command != "" && command != "text" {
			fmt.Fprintf(&text, ", from: %s", command)
		}
		text.WriteString("\n" + hit.Fragment)
	}
	if found.Unindexed > 0 {
		fmt.Fprintf(&text, "[not yet indexed: %s; search again to include more]\n", brief.Counted(found.Unindexed, "older original"))
	}
	return text.String(), nil
}

// lineCount has no thousands separators, so that a model can copy the number into the lines parameter.
func lineCount(text string) string {
	return strings.ReplaceAll(brief.Counted(excerpt.CountLines(text), "line"), ",", "")
}
