// Package replay works out what Everest would have saved on past transcripts. It
// uses the real decider, pruning and ledger, writes nothing and sends nothing.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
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
	// Rewrite has the user's exclusions, and the pruning of the max level. Its scorer must be a local one.
	Rewrite rewrite.Options
	// Codex and Claude have the switches for the levers.
	Codex  config.Codex
	Claude config.Claude
	// OnAPIKey takes Claude Code to have had an API key, and so the five-minute cache, whatever was recorded.
	OnAPIKey bool
	// AsModel, if set, prices every request as this model's.
	AsModel string
	// Home is the user's, whose settings tell what advice still applies.
	Home string
	// Progress, if set, is called after each conversation and each file, with the number of the file in hand, from 1.
	Progress func(files, conversations int)
}

// NewOptions gives the options for replaying some files and folders with a user's settings. With none, it
// finds the transcripts of every agent in that user's home; if there are none, the error is ErrNoTranscripts.
func NewOptions(env *service.Env, paths ...string) (Options, error) {
	options := Options{
		Prices: env.Prices(), Codex: env.Config.Codex, Claude: env.Config.Claude, Home: env.Layout.Home,
		Rewrite: rewrite.Options{
			Store: env.Store, Log: slog.New(slog.DiscardHandler), Pruning: env.Pruning(prune.Local{}), HintsAtPolls: env.Config.Codex.PollHint,
			Exclude: env.Config.Exclude.InHome(env.Layout.Home), Protected: env.Config.Context.Guidance.ProtectTools,
		},
	}
	roots := paths
	if len(paths) == 0 {
		roots = agents.Formats().Folders(env.Layout.Home)
	}
	for _, root := range roots {
		found, err := agents.Formats().Files(root)
		// The folder of an agent that the user does not have is no error.
		if err != nil && len(paths) > 0 {
			return options, err
		}
		options.Files = append(options.Files, found...)
	}
	// A shell's pattern may name a sub-agent's file beside its parent's.
	slices.Sort(options.Files)
	options.Files = slices.Compact(options.Files)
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
	r.longCachePays = sync.OnceValue(func() bool { return agents.Formats().CacheChoices(r.Files, r.Since, nil).Pays(r.Prices) })
	// Reading stays in order, since a fork's copy of a request counts only where it is first met.
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	type measured struct {
		place
		tally
	}
	var all []*measured
	err := r.eachTranscript(ctx, func(t transcript.Transcript) error {
		threads := r.threadsOf(&t)
		if len(threads) > 0 && r.wentThroughEverest(threads) {
			r.report.AlreadyShortened += conversationsIn(t)
			return nil
		}
		for n, th := range threads {
			one := &measured{place: placeOf(t.Project, t.Repository)}
			if n == 0 {
				one.conversations = conversationsIn(t)
				r.report.Conversations += one.conversations
				r.report.Subagents += 1 - one.conversations
			}
			all = append(all, one)
			workers.Go(func() error {
				r.measure(ctx, th, &one.tally)
				return nil
			})
		}
		return ctx.Err()
	})
	if err := cmp.Or(workers.Wait(), err, ctx.Err()); err != nil {
		return Report{}, err
	}
	places := map[place]*tally{}
	for _, one := range all {
		places[one.place] = cmp.Or(places[one.place], &tally{})
		places[one.place].merge(one.tally)
	}
	r.report.summarise(byProject(places))
	return r.report, nil
}

// Each worker holds a conversation in memory several times over.
const maxWorkers = 4

func conversationsIn(t transcript.Transcript) int {
	if t.IsSubagent {
		return 0
	}
	return 1
}

func newReplayer(options Options) *replayer {
	if options.Progress == nil {
		options.Progress = func(int, int) {}
	}
	return &replayer{Options: options, report: Report{Unreadable: []string{}}, counted: map[responseKey]bool{}}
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
	report        Report
	longCachePays func() bool
	counted       map[responseKey]bool // in the threads so far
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

// measure replays one thread at every level.
func (r *replayer) measure(ctx context.Context, th *thread, into *tally) {
	th.prepare(r.AsModel)
	s := study{
		thread: th, options: &r.Options, longCachePays: r.longCachePays,
		evidence: findEvidence(th.items), polls: th.findPolls(r.Codex), searchables: map[string]string{},
	}
	standard, twins := s.measure(ctx, config.Standard, nil)
	into.standard = standard
	into.lossless, _ = s.measure(ctx, config.Lossless, twins)
	into.max, _ = s.measure(ctx, config.Max, twins)
}

// wentThroughEverest finds our notices behind a plugin, and otherwise our decisions in the store. Such
// a transcript's usage has the saving in it already, and a replay would count that a second time.
func (r *replayer) wentThroughEverest(threads []*thread) bool {
	s := r.Rewrite.Store
	hasStore := s.Exists()
	isOurs := func(item transcript.Item) bool {
		if item.Kind != wire.ToolResult || !slices.ContainsFunc(item.Texts, unwrap.Eligible) && !strings.Contains(contentOf(item), notice.Opening) {
			return false
		}
		if text := contentOf(item); notice.Trim(text) != text || prune.IsStub(text) {
			return true
		}
		if !hasStore {
			return false
		}
		key := conversation.KeyOf(item.Call.ID, item.Texts)
		found, _ := s.LookUp(key) // a store that cannot be read knows of none
		isShort := func(decision *store.Decision) bool { return decision.Parts != nil }
		return found.IsOurs || slices.ContainsFunc(found.Stored, isShort) || s.WasShortened(key)
	}
	return slices.ContainsFunc(threads, func(th *thread) bool { return slices.ContainsFunc(th.items, isOurs) })
}

// threadsOf gives a conversation's threads that have a request to count.
func (r *replayer) threadsOf(t *transcript.Transcript) (threads []*thread) {
	if !r.Chooses(t.Format.Agent, t.Project) && !r.Chooses(t.Format.Agent, placeOf(t.Project, "").folder) {
		return nil
	}
	for _, items := range t.Threads {
		th := newThread(t, items)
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
		key := th.keyOf(sent)
		th.requests[i].counts = !sent.at.Before(r.Since) && !r.counted[key]
		if len(sent.replies) > 0 && th.requests[i].counts {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		r.counted[key] = true
	}
}
