// Package replay works out what Everest would have saved on past transcripts. It
// runs the real rewrite path on a throwaway store, changes nothing and sends nothing.
package replay

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/store"
)

// A Report covers every conversation that was replayed.
type Report struct {
	Conversations int `json:"conversations"`
	SkippedLines  int `json:"skipped_lines"`
	// Unreadable lists the files that could not be read to their end, with the cause.
	Unreadable []string `json:"unreadable"`
	// Totals are with pruning off.
	Totals
	Pruning PruningReport `json:"pruning"`
}

// A PruningReport says what turning pruning on would have added.
type PruningReport struct {
	// NetPercent is net of the cache that it rewrote, and of the evidence that it lost.
	NetPercent float64 `json:"net_bill_saved_percent"`
	Prunings   int     `json:"prunings"`
	// On is the whole saving with pruning on.
	On         Saving     `json:"with_pruning_on"`
	Comparison Comparison `json:"scorers"`
}

// Options say what to replay.
type Options struct {
	Files []string
	// Agent, if set, limits the replay to that agent's conversations.
	Agent string
	// Pruning is measured as if it were on. Its scorer must be a local one.
	Pruning *prune.Policy
	// Progress is called after each conversation.
	Progress func(files, conversations int)
}

// A clock is the transcript's time. The rewriter also reads it from another goroutine.
type clock struct{ unix atomic.Int64 }

func (c *clock) set(t time.Time) { c.unix.Store(t.Unix()) }
func (c *clock) now() time.Time  { return time.Unix(c.unix.Load(), 0) }

// Run replays the files.
func Run(ctx context.Context, options Options) (Report, error) {
	r := &replayer{Options: options, report: Report{Unreadable: []string{}, Pruning: PruningReport{Comparison: newComparison()}}}
	for n, file := range options.Files {
		err := r.replayFile(ctx, file, n+1)
		if ctx.Err() != nil {
			return Report{}, ctx.Err()
		}
		if err != nil {
			r.report.Unreadable = append(r.report.Unreadable, fmt.Sprintf("%s: %v", file, err))
		}
	}
	r.report.finish()
	r.pruned.finish()
	r.report.Pruning.On = r.pruned.Saving
	r.report.Pruning.NetPercent = r.pruned.NetPercent - r.report.NetPercent
	return r.report, nil
}

type replayer struct {
	Options
	report Report
	pruned Totals
}

func (r *replayer) replayFile(ctx context.Context, file string, number int) error {
	source, err := transcript.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	skipped, err := agents.Formats().Read(source, func(t transcript.Transcript) error {
		err := r.replay(ctx, t)
		r.Progress(number, r.report.Conversations)
		return err
	})
	r.report.SkippedLines += skipped
	return err
}

// replay gives each conversation stores of its own, so that forks and repeated ids cannot meet.
func (r *replayer) replay(ctx context.Context, t transcript.Transcript) error {
	if r.Agent != "" && t.Format.Agent != r.Agent {
		return nil
	}
	dir, err := os.MkdirTemp("", "everest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	start := func(name string, totals *Totals, pruning *prune.Policy) (*pass, func()) {
		p := &pass{clock: &clock{}, totals: totals}
		log := slog.New(slog.DiscardHandler)
		// The path is about as long as a real store's, because each notice holds one and it costs tokens.
		s := store.New(filepath.Join(dir, name, "state", "everest"), log)
		p.rewriter = rewrite.New(rewrite.Options{Store: s, Log: log, Now: p.clock.now, Pruning: pruning, Ledger: ledger.Options{SkipCounts: true}})
		return p, func() {
			p.rewriter.Close(0)
			_ = s.Close()
		}
	}
	pruning := r.Pruning
	if t.BoundThinking || t.Format.NoPruning {
		pruning = nil
	}
	off, stopOff := start("a", &r.report.Totals, nil)
	defer stopOff()
	on, stopOn := start("b", &r.pruned, pruning)
	defer stopOn()

	requests := r.report.Requests
	for n, items := range t.Threads {
		th := newThread(t, items, fmt.Sprint("thread", n))
		if pruning != nil {
			off.afterRequest = r.compareOnce(ctx, off.rewriter)
		}
		if err := off.run(ctx, th); err != nil {
			return err
		}
		if err := on.run(ctx, th); err != nil {
			return err
		}
	}
	anchors, err := on.rewriter.Store().PruningAnchors()
	r.report.Pruning.Prunings += len(anchors)
	if r.report.Requests > requests {
		r.report.Conversations++
	}
	return err
}

// compareOnce compares the scorers at the first request of a thread that is long.
func (r *replayer) compareOnce(ctx context.Context, rewriter *rewrite.Rewriter) func(*thread, []sentItem) {
	done := false
	return func(th *thread, sent []sentItem) {
		size := preambleTokens
		for _, tokens := range th.tokens[:len(sent)] {
			size += tokens
		}
		if !done && size > LongConversation {
			done = true
			r.report.Pruning.Comparison.compare(ctx, th, sent, rewriter.History(th.id), r.Pruning.Settings)
		}
	}
}
