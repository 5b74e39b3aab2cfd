// Package replay works out what Everest would have saved on past transcripts. It
// runs the real rewrite path on a throwaway store, changes nothing and sends nothing.
package replay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// Options say what to replay. NewOptions gives a user's own.
type Options struct {
	Files []string
	// Filter limits the replay to one agent's or project's conversations.
	store.Filter
	// Since leaves out the requests that were made before it.
	Since  time.Time
	Prices savings.Prices
	// Pruning is that of the max level. Its scorer must be a local one.
	Pruning *prune.Policy
	// Exclude names what the user never has shortened.
	Exclude config.Exclude
	// Progress, if set, is called after each conversation and each file, with the number of the file in hand, from 1.
	Progress func(files, conversations int)
}

// NewOptions gives the options for replaying some files and folders with a user's settings. With none, it
// finds the transcripts of every agent in that user's home; if there are none, the error is ErrNoTranscripts.
func NewOptions(env *service.Env, paths ...string) (Options, error) {
	options := Options{Prices: env.Prices(), Pruning: env.Pruning(prune.Local{}), Exclude: env.Config.Exclude.InHome(env.Layout.Home)}
	roots := paths
	if len(paths) == 0 {
		roots = agents.Formats().Folders(env.Layout.Home)
	}
	for _, root := range roots {
		found, err := transcript.Files(root)
		// The folder of an agent that the user does not have is no error.
		if err != nil && len(paths) > 0 {
			return options, err
		}
		options.Files = append(options.Files, found...)
	}
	if len(options.Files) == 0 {
		return options, fmt.Errorf("%w in %s", ErrNoTranscripts, strings.Join(roots, ", "))
	}
	return options, nil
}

// ErrNoTranscripts means that there is no file to replay.
var ErrNoTranscripts = errors.New("found no transcripts")

// Run replays the files at every level. It fails only when ctx ends.
func Run(ctx context.Context, options Options) (Report, error) {
	r := newReplayer(options)
	if err := r.eachTranscript(ctx, func(t transcript.Transcript) error { return r.replay(ctx, t) }); err != nil {
		return Report{}, err
	}
	r.report.summarise(r.projects)
	return r.report, nil
}

func newReplayer(options Options) *replayer {
	if options.Progress == nil {
		options.Progress = func(int, int) {}
	}
	return &replayer{
		Options:  options,
		report:   Report{Unreadable: []string{}, Pruning: PruningReport{Comparison: newComparison()}},
		projects: map[string]*tally{},
		counted:  map[responseKey]bool{},
	}
}

// eachTranscript notes a file that cannot be read, and goes on. It fails only when ctx ends.
func (r *replayer) eachTranscript(ctx context.Context, each func(transcript.Transcript) error) error {
	for n, file := range r.Files {
		err := r.readFile(file, n+1, each)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			r.report.Unreadable = append(r.report.Unreadable, fmt.Sprintf("%s: %v", file, err))
		}
		r.Progress(n+1, r.report.Conversations)
	}
	return nil
}

type replayer struct {
	Options
	report   Report
	projects map[string]*tally
	counted  map[responseKey]bool // in the threads so far
}

func (r *replayer) readFile(file string, number int, each func(transcript.Transcript) error) error {
	if info, err := os.Stat(file); err == nil && info.ModTime().Before(r.Since) {
		return nil
	}
	source, err := transcript.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	skipped, err := agents.Formats().Read(source, func(t transcript.Transcript) error {
		err := each(t)
		r.Progress(number, r.report.Conversations)
		return err
	})
	r.report.SkippedLines += skipped
	return err
}

// replay measures one conversation at every level.
func (r *replayer) replay(ctx context.Context, t transcript.Transcript) (err error) {
	threads := r.threadsOf(t)
	if len(threads) == 0 {
		return nil
	}
	mayPrune := !t.BoundThinking && !t.Format.NoPruning
	one := tally{conversations: 1}
	one.lossless, err = r.measure(ctx, threads, rewrite.Options{Lossless: true}, false)
	if err != nil {
		return err
	}
	one.standard, err = r.measure(ctx, threads, rewrite.Options{}, mayPrune)
	if err != nil {
		return err
	}
	one.max = one.standard
	if mayPrune && slices.ContainsFunc(threads, r.hasChanceToPrune) {
		one.max, err = r.measure(ctx, threads, rewrite.Options{Pruning: r.Pruning}, false)
		if err != nil {
			return err
		}
	}
	if r.projects[t.Project] == nil {
		r.projects[t.Project] = &tally{}
	}
	r.projects[t.Project].merge(one)
	r.report.Conversations++
	return nil
}

// threadsOf gives a conversation's threads that have a request to count.
func (r *replayer) threadsOf(t transcript.Transcript) (threads []*thread) {
	if !r.Chooses(t.Format.Agent, t.Project) {
		return nil
	}
	for n, items := range t.Threads {
		if !slices.ContainsFunc(items, func(item transcript.Item) bool { return !item.At.Before(r.Since) }) {
			continue // spared the tokenizer
		}
		th := newThread(t, items, fmt.Sprint("thread", n), r.Prices)
		r.chooseRequests(th)
		if slices.ContainsFunc(th.requests, func(sent request) bool { return sent.counts }) {
			threads = append(threads, th)
		}
	}
	return threads
}

// chooseRequests marks those that count. A fork's transcript starts with a copy of its parent's, which was paid for only once.
func (r *replayer) chooseRequests(th *thread) {
	var keys []responseKey
	for i, sent := range th.requests {
		key, recorded := th.keyOf(sent)
		th.requests[i].counts = !sent.at.Before(r.Since) && !r.counted[key]
		if recorded && th.requests[i].counts {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		r.counted[key] = true
	}
}

func (r *replayer) hasChanceToPrune(th *thread) bool {
	return r.Pruning.Settings.Prune || slices.ContainsFunc(th.requests, func(sent request) bool { return sent.pause > r.Pruning.CacheLife(0) })
}

// measure sends a conversation through a rewriter with a store of its own, so that forks and repeated ids cannot meet.
func (r *replayer) measure(ctx context.Context, threads []*thread, options rewrite.Options, compareScorers bool) (Totals, error) {
	dir, err := os.MkdirTemp("", "everest")
	if err != nil {
		return Totals{}, err
	}
	defer os.RemoveAll(dir)
	p := &pass{}
	options.Log = slog.New(slog.DiscardHandler)
	// The path is about as long as a real store's, because each notice holds one and it costs tokens.
	options.Store = store.New(filepath.Join(dir, "state", "everest"), options.Log)
	defer options.Store.Close()
	options.Now = p.clock.now
	options.Exclude = r.Exclude
	options.Ledger.Run = &store.Run{Project: threads[0].project}
	options.Ledger.SkipCounts = true
	p.rewriter = rewrite.New(options)
	defer p.rewriter.Close(0)

	for _, th := range threads {
		if compareScorers {
			p.afterRequest = r.compareOnce(ctx, p.rewriter)
		}
		if err := p.run(ctx, th); err != nil {
			return Totals{}, err
		}
	}
	anchors, err := options.Store.PruningAnchors()
	r.report.Pruning.Prunings += len(anchors)
	return p.totals, err
}

// compareOnce compares the scorers at the first request of a thread that is long.
func (r *replayer) compareOnce(ctx context.Context, rewriter *rewrite.Rewriter) func(*thread, []sentItem) {
	done := false
	return func(th *thread, sent []sentItem) {
		if !done && preambleTokens+th.tokensOf(0, len(sent)) > LongConversation {
			done = true
			r.report.Pruning.Comparison.compare(ctx, th, sent, rewriter.History(th.id), r.Pruning.Settings)
		}
	}
}
