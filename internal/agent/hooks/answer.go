package hooks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// Answer reads one call of an agent's hook, and gives what to print. After any
// failure that is nothing, which leaves the agent's result as it was.
func Answer(ctx context.Context, env *service.Env, a *agent.Agent, stdin io.Reader) []byte {
	answer, err := host{ctx: ctx, env: env, agent: a}.answer(stdin)
	if err != nil {
		env.Log.Warn("a hook changed nothing", "agent", a.Name(), "cause", err)
		return nil
	}
	return answer
}

// A host serves one call of a hook. It is an agent.HookHost.
type host struct {
	ctx   context.Context
	env   *service.Env
	agent *agent.Agent
}

func (h host) answer(stdin io.Reader) ([]byte, error) {
	call, err := io.ReadAll(io.LimitReader(stdin, wire.MaxRequest))
	if err != nil || skipped(h.agent.Name()) {
		return nil, err
	}
	if err := Check(h.agent); err != nil {
		return nil, err
	}
	return h.agent.Hooks.Answer(call, h)
}

func skipped(entry string) bool {
	return slices.Contains(strings.Split(os.Getenv(agent.SkipHooksVariable), ","), entry)
}

func (h host) Proxied(provider string) bool {
	return skipped(agent.ProviderEntry(h.agent.Name(), provider))
}

func (h host) SummaryRequest() string {
	if !h.env.Config.Hooks.PreCompact {
		return ""
	}
	return "Everest has stored the originals of some tool results. Each is named by an id (ctx-ID) or by a file, " + h.env.Store.OriginalPath("ID") +
		". Keep every such id and path that may still be needed in the summary, exactly as written, with a few words on what it holds."
}

func (h host) Shorten(result agent.HookResult) (text string, shortened bool, err error) {
	isExcluded := slices.Contains(h.env.Config.Exclude.Agents, h.agent.Name())
	if !h.env.Config.Hooks.PostTool || isExcluded || !unwrap.Eligible(result.Output) {
		return "", false, nil
	}
	if result.MayRead != nil && !result.MayRead(h.env.Layout.Home, h.env.Store.OriginalPath("id")) {
		return "", false, nil
	}
	// Each call of a hook is a process of its own, so the conversation takes the place of a run.
	run := shortHash(result.Conversation)
	options := h.env.RewriteOptions()
	options.Ledger.Run = &store.Run{ID: run, Agent: h.agent.Name(), Project: result.Project}
	options.Engine = hookEngine(options.Engine, result)
	options.Ledger.SkipCounts = true
	rewriter := rewrite.New(options)
	defer rewriter.Close(0)
	decision := rewriter.Shorten(h.ctx, rewrite.Text{
		Output: result.Output, Call: result.Call, ExitCode: result.ExitCode, Run: run, InConversation: true, Conversation: result.Conversation,
		PreviewBytes: result.PreviewBytes,
	})
	if decision.Parts == nil {
		return "", false, nil
	}
	// The agent keeps only the replacement, so this original could never be stored again.
	if err := h.env.Store.KeepSoleCopies(store.Transcript{}, store.SoleCopy{ID: decision.Key.ID()}); err != nil {
		return "", false, err
	}
	return decision.Parts[0], true, nil
}

// hookEngine wraps an engine so that every replacement names its original, even one that hides nothing.
// The agent's transcript will not hold the original, and a proxy further on knows our text by that notice.
func hookEngine(engine func(compress.Input) compress.Result, result agent.HookResult) func(compress.Input) compress.Result {
	if engine == nil {
		engine = compress.Shorten
	}
	return func(input compress.Input) compress.Result {
		out := engine(input)
		if out.Parts == nil {
			return out
		}
		if len(notice.NamedOriginals(out.Parts[0])) == 0 {
			out.Parts[0] = notice.Reformatted(input.OriginalPath) + "\n" + out.Parts[0]
		}
		if size := len(out.Parts[0]); size >= len(result.Output) || result.MaxBytes > 0 && size > result.MaxBytes {
			return compress.Result{Kind: out.Kind}
		}
		return out
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
