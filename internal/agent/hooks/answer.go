package hooks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// SkipVariable is set by the launcher, as a list with commas. "claude" switches
// that agent's hooks off. "opencode/ID" and "claude/" leave the results of one
// provider to the proxy, which also sees the history and the bill.
const SkipVariable = "EVEREST_SKIP_HOOKS"

// An agent waits this long for a hook, and then goes on without it.
const hookSeconds = 30

func skipped(name string) bool {
	return slices.Contains(strings.Split(os.Getenv(SkipVariable), ","), name)
}

// Answer reads one call of an agent's hook, and gives what to print. After any
// failure that is nothing, which leaves the agent's result as it was.
func Answer(ctx context.Context, env *service.Env, agent string, stdin io.Reader) []byte {
	question, err := io.ReadAll(io.LimitReader(stdin, wire.MaxRequest))
	var answer []byte
	switch {
	case err != nil || skipped(agent):
	case agent == Claude:
		answer, err = answerClaude(ctx, env, question)
	case agent == OpenCode:
		answer, err = answerOpenCode(ctx, env, question)
	}
	if err != nil {
		env.Log.Warn("a hook changed nothing", "agent", agent, "cause", err)
		return nil
	}
	return answer
}

// summaryRequest is what the model is told before it sums a conversation up.
func summaryRequest(env *service.Env) string {
	if !env.Config.Hooks.PreCompact {
		return ""
	}
	return "Everest has parked the originals of some tool results. Each is named by an id (ctx-ID) or by a file, " + env.Store.OriginalPath("ID") +
		". Keep every such id and path that may still be needed in the summary, exactly as written, with a few words on what it holds."
}

// A result is one text that a tool gave.
type result struct {
	rewrite.Text
	agent, session, project string
	limit                   int // if set, the size above which a rendering is of no use
}

// shorten gives the text to put in a result's place, or "".
func shorten(ctx context.Context, env *service.Env, r result) (string, error) {
	if !env.Config.Hooks.PostTool || !unwrap.Eligible(r.Output) {
		return "", nil
	}
	options := env.RewriteOptions()
	r.Run, r.InConversation = shortHash(r.session), true
	options.Run = &store.Run{ID: r.Run, Agent: r.agent, Project: r.project}
	options.Engine, options.SkipCounts = r.fitted(options.Engine), true
	rewriter := rewrite.New(options)
	defer rewriter.Close(0)
	d := rewriter.Shorten(ctx, r.Text)
	if d.Parts == nil {
		return "", nil
	}
	// The agent keeps only the replacement, so this original can never be written again.
	if err := env.Store.Pin(d.Key.ID(), time.Now().AddDate(100, 0, 0)); err != nil {
		return "", err
	}
	return d.Parts[0], nil
}

// fitted makes an engine's every rendering name its original. The transcript is
// about to lose that, and a proxy further on knows our text by the notice.
func (r result) fitted(engine func(compress.Input) compress.Result) func(compress.Input) compress.Result {
	if engine == nil {
		engine = compress.Shorten
	}
	return func(input compress.Input) compress.Result {
		out := engine(input)
		if out.Parts == nil {
			return out
		}
		if len(compress.NamedOriginals(out.Parts[0])) == 0 {
			out.Parts[0] = "[everest: reformatted from the original, " + input.OriginalPath + "]\n" + out.Parts[0]
		}
		if size := len(out.Parts[0]); size >= len(r.Output) || r.limit > 0 && size > r.limit {
			return compress.Result{Kind: out.Kind}
		}
		return out
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
