package hooks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// Answer reads one call of an agent's hook, and gives what to print. After any failure
// that is nothing, which leaves the agent's result as it was. program is Everest's own.
func Answer(ctx context.Context, env *service.Env, a *agent.Agent, program string, stdin io.Reader) []byte {
	answer, err := host{ctx: ctx, env: env, agent: a, program: program}.answer(stdin)
	if err != nil {
		env.Log.Warn("a hook changed nothing", "agent", a.Name(), "cause", err)
		return nil
	}
	return answer
}

// A host serves one call of a hook. It is an agent.HookHost.
type host struct {
	ctx     context.Context
	env     *service.Env
	agent   *agent.Agent
	program string
}

func (h host) answer(stdin io.Reader) ([]byte, error) {
	call, err := io.ReadAll(io.LimitReader(stdin, wire.MaxRequest))
	if err != nil {
		return nil, err
	}
	answerer, answers := h.agent.Hooks.(agent.Answerer)
	if !answers {
		return nil, errors.New("this agent has no such hook")
	}
	return answerer.Answer(call, h)
}

func (h host) Env() *service.Env { return h.env }

func (h host) Proxied(provider string) bool {
	return agent.Skips(agent.ProviderEntry(h.agent.Name(), provider))
}

func (h host) Renew() {
	if err := Renew(h.agent, agent.HookTarget{Layout: h.env.Layout, Program: h.program, Occasion: agent.RenewalInUse}); err != nil {
		h.env.Log.Warn("the hooks could not be brought up to date", "agent", h.agent.Name(), "cause", err)
	}
}

func (h host) Shorten(result agent.HookResult) (text string, shortened bool, err error) {
	return Shorten(h.ctx, h.env, h.agent.Name(), result)
}

// Shorten gives the text to put in the place of some agent's result, if there is one.
func Shorten(ctx context.Context, env *service.Env, name string, result agent.HookResult) (text string, shortened bool, err error) {
	isLaunched := result.Run != ""
	// With a broken config file, nobody knows what the user has excluded.
	isOff := env.ConfigError != nil || !isLaunched && !env.Config.Hooks.PostTool || agent.Skips(name)
	if isOff || slices.Contains(env.Config.Exclude.Agents, name) || !unwrap.Eligible(result.Output) {
		return "", false, nil
	}
	if trial.HoldsOut(env.Store, result.Conversation) {
		return "", false, nil
	}
	run, options := result.Run, env.RewriteOptions()
	// Each call of a wired hook is a process of its own, so the conversation takes the place of a run.
	if !isLaunched {
		run = shortHash(result.Conversation)
		options.Backlog.Run = &store.Run{ID: run, Agent: name, Project: result.Project}
	}
	options.Backlog.SkipCounts = true
	rewriter := rewrite.New(options)
	defer rewriter.Close(0)
	decision := rewriter.Shorten(ctx, rewrite.Text{
		Output: result.Output, Call: result.Call, ExitCode: result.ExitCode, Run: run,
		Hook: &rewrite.Hook{
			Conversation: result.Conversation, Project: result.Project, Shelf: result.Shelf,
			MayLackReader: result.MayLackReader, IsTallied: isLaunched, PreviewBytes: result.PreviewBytes,
		},
	})
	if decision.Parts == nil {
		return "", false, nil
	}
	err = env.Store.KeepSoleCopies(result.Transcript, store.SoleCopy{ID: decision.Key.ID()})
	return decision.Parts[0], err == nil, err
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
