package rewrite

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/redact"
)

// A decider chooses what to send for the new results of one request.
type decider struct {
	options    *Options
	backlog    *backlog.Backlog
	history    *conversation.Conversation
	run        string
	agent      string // empty for a client that is not known
	project    string // empty if neither the request nor its run names one
	runProject string // the one that its run began in
	shelf      shelf
	// readsFiles is set if the client could read an original. If not, nothing is left out.
	readsFiles bool
	// keepsResults is set unless the request asks the server to clear old results, which a pointer may need.
	keepsResults bool
	// savesOriginals is set where the agent will not keep the original itself.
	savesOriginals bool
	// alwaysNames is set where only the text itself could show, later on, that it is ours.
	alwaysNames bool
	// maxBytes is optional: a longer replacement is of no use.
	maxBytes int
	// deadline covers all the request's results. It is zero until the engine first runs.
	deadline time.Time
	// exitCode is for a text that does not state its own.
	exitCode  *int
	consulted map[store.Key]*consultation
	// displaced are the shortened results that the conversation held, and that this request has changed.
	displaced []*conversation.Result
}

// A shelf is where the model is told to find originals.
type shelf interface {
	Path(id string) string
	Size(id string) int64
	Save(id, text string) error
	Mend(id, text string) error
}

func (r *Rewriter) newDecider(options *Options, request *wire.Request, history *conversation.Conversation) *decider {
	run := r.backlog.RunOf(request)
	d := &decider{
		options: options, backlog: r.backlog, history: history, run: run, shelf: options.Store.CommonShelf(),
		agent: request.Agent, readsFiles: request.ReadsFiles, keepsResults: !request.ClearsResults,
		runProject: r.backlog.ProjectOf(run),
	}
	d.project = cmp.Or(strings.Clone(request.Project), d.runProject)
	d.chooseShelf(dialect.Named(request.Agent))
	return d
}

// chooseShelf finds the folder in which the agent may read an original.
func (d *decider) chooseShelf(agent *dialect.Dialect) {
	switch {
	case agent.ReadsByFolder:
		d.shelf = d.options.Store.ShelfOf(d.project)
	case agent.OwnFolder != nil:
		folder := agent.OwnFolder(d.project)
		d.readsFiles = d.readsFiles && folder != ""
		if folder != "" {
			d.shelf = d.options.Store.ShelfIn(folder)
		}
	}
}

// needsDecision reports whether a result might be changed, or might be a retrieval, which the ledger must know of.
func needsDecision(result *conversation.Result) bool {
	return slices.ContainsFunc(result.Texts(), unwrap.MayChange) || conversation.MayRetrieve(result.Call)
}

// original gives the text of a result's original from the texts that the agent sent.
func original(result *conversation.Result, action unwrap.Action, texts []string) string {
	parts, _ := conversation.SplitReminders(texts)
	if result.Decision != nil && result.Decision.Format < compress.Format {
		return compress.Original(unwrap.FirstFormat(action, parts))
	}
	return compress.Original(unwrap.Result(action, parts))
}

// decide always gives a decision: after a failure, the one to send the result unchanged.
// An original that the decision names is on disk when it returns.
func (d *decider) decide(result *conversation.Result) *store.Decision {
	decision, err := d.tryToShorten(result)
	if err != nil {
		d.options.Log.Warn("a result was sent unchanged", "id", result.Key.ID(), "cause", err)
		decision = d.whole(result, err.Error())
		decision.Failed = true
	}
	// A narrower command costs a request as any retrieval does, though its output is shortened like any other.
	if kind, narrows := d.history.NarrowsGap(result); narrows && decision.Retrieves == "" {
		decision.Retrieves = kind
	}
	if consulted := d.consulted[result.Key]; consulted != nil {
		consulted.noteIn(decision)
	}
	return decision
}

// decideAgain is for a result that has been decided before, though no stored decision fits. If its pointers
// have lost their targets, it gets none, so that it comes out the same in every conversation and process, stored or not.
// If its decision is lost, it may point as it did the first time, which most likely gives what was sent.
func (d *decider) decideAgain(result *conversation.Result, lost bool) *store.Decision {
	again := *d
	again.keepsResults = d.keepsResults && lost
	decision := again.decide(result)
	d.deadline = again.deadline
	return decision
}

func (d *decider) tryToShorten(result *conversation.Result) (decision *store.Decision, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = redact.Panic(failure)
		}
	}()
	s := d.examine(result)
	decision = d.whole(result, reasonNoGain)
	decision.Command = cmp.Or(commandLabel(s.action.Script()), decision.Command)
	decision.Digest = s.digest
	if rule, exempt := d.exemptionFor(s); exempt {
		decision.Reason = rule.reason
		decision.Retrieves = rule.retrieves
		decision.Kind = string(rule.kind)
		return decision, nil
	}
	input := compress.Input{
		Parts: result.Texts(), Sections: s.sections, OriginalPath: d.shelf.Path(result.Key.ID()),
		Goal: d.history.Goal, Fetched: d.history.RetrievedKinds(),
		Lossless: d.options.Lossless || !d.readsFiles, ExitCode: d.exitCode,
	}
	if d.keepsResults && compress.MayLeanOnEarlier(s.sections) {
		input.Earlier = d.history.Sent()
	}
	consulted := d.consulted[result.Key]
	if consulted != nil {
		input.Answers = consulted.answers
	}
	shortened, err := d.runEngine(input)
	if err != nil {
		return nil, err
	}
	shortened = d.fitToKeep(shortened, input)
	if d.wantsHint(s) {
		shortened = withHint(shortened, input.Parts)
	}
	decision.Kind = string(shortened.Kind)
	decision.Verdict = shortened.Verdict
	if !d.readsFiles && shortened.Verdict != "" {
		decision.Verdict += "; the model has no tool to read an original, so nothing is left out"
	}
	if shortened.Parts == nil {
		if shortened.Kind == compress.KindRead || s.action.Script().Only(command.Read) {
			decision.Reason = reasonRead
		}
		if consulted != nil && consulted.allUnchanged() {
			decision.Reason = reasonUnchanged
		}
		return decision, nil
	}
	d.takeOver(decision, result.Call.ID, shortened)
	if !decision.NamesOriginal() && !d.savesOriginals {
		return decision, nil
	}
	return decision, d.shelf.Save(result.Key.ID(), compress.Original(s.sections))
}

// fitToKeep is for a replacement that the agent will keep in the original's place, so that it can never be decided again.
// One with pointers names the original, since a compaction may take their targets away.
func (d *decider) fitToKeep(shortened compress.Result, input compress.Input) compress.Result {
	if shortened.Parts == nil || !d.savesOriginals {
		return shortened
	}
	if !shortened.Hides && (d.alwaysNames || len(shortened.Targets) > 0) {
		shortened.Parts[0] = notice.Reformatted(input.OriginalPath) + "\n" + shortened.Parts[0]
	}
	size := totalBytes(shortened.Parts)
	if size >= totalBytes(input.Parts) || d.maxBytes > 0 && size > d.maxBytes {
		return compress.Result{Kind: shortened.Kind, Verdict: shortened.Verdict}
	}
	return shortened
}

// whole gives the decision to send a result unchanged.
func (d *decider) whole(result *conversation.Result, reason string) *store.Decision {
	size := totalBytes(result.Texts())
	return &store.Decision{
		Key: result.Key, SentKey: result.Key, Run: d.run, Created: d.options.Now(),
		Details: store.Details{
			Reason: reason, BytesBefore: size, BytesAfter: size, Command: result.Call.Name, Project: d.project, Format: compress.Format,
		},
	}
}

// takeOver puts the engine's work into a decision.
func (d *decider) takeOver(decision *store.Decision, callID string, shortened compress.Result) {
	decision.Parts = shortened.Parts
	decision.SentKey = store.KeyOf(callID, shortened.Parts)
	decision.BytesAfter = totalBytes(shortened.Parts)
	decision.Reason = strings.Join(shortened.Methods, ", ")
	decision.Hides = shortened.Hides
	decision.Targets = d.history.KeysOf(shortened.Targets)
	for _, gap := range shortened.Gaps {
		decision.Gaps = append(decision.Gaps, [2]int{gap.First, gap.Last})
	}
}

// commandLabel is what "everest show" keeps of a command.
func commandLabel(script command.Script) string {
	const characters = 200
	// More is masked than is kept, so that a key which straddles the end is still recognised.
	masked := redact.Mask(brief.First(strings.TrimSpace(script.Text), 2*characters))
	return brief.First(masked, characters)
}

func totalBytes(parts []string) (bytes int) {
	for _, part := range parts {
		bytes += len(part)
	}
	return bytes
}

// runEngine gives up at the request's deadline. The engine stops then too, but the request does not count on it.
func (d *decider) runEngine(input compress.Input) (compress.Result, error) {
	if d.deadline.IsZero() {
		d.deadline = time.Now().Add(d.options.EngineTimeout)
	}
	left := time.Until(d.deadline)
	if left <= 0 {
		return compress.Result{}, compress.ErrDeadline
	}
	input.Deadline = d.deadline
	// So short a text takes less time than waking another thread.
	const shortBytes = 8 << 10
	if totalBytes(input.Parts) <= shortBytes {
		result := d.options.Engine(input)
		return result, result.Err
	}
	done := make(chan compress.Result, 1)
	go func() {
		defer func() {
			if failure := recover(); failure != nil {
				done <- compress.Result{Err: redact.Panic(failure)}
			}
		}()
		done <- d.options.Engine(input)
	}()
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case result := <-done:
		return result, result.Err
	case <-timer.C:
		return compress.Result{}, compress.ErrDeadline
	}
}
