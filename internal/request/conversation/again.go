package conversation

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/store"
)

// This file tells when an agent is asking again for something that was left out.

var (
	// "~/.local/state/everest/ctx/0123456789ab", the folder alone, or "ctx-0123456789ab". JSON may escape a slash.
	originalPath = regexp.MustCompile(`everest\\?/ctx($|[^\w.-])|\bctx\\?[/-][0-9a-f]{12}\b`)
	originalID   = regexp.MustCompile(`\b[0-9a-f]{12}\b`)
)

// MayRetrieve reports whether a call could name an original, or a way to get one.
func MayRetrieve(call command.Call) bool { return mentionsOriginals(call.Name + " " + call.Arguments) }

// mentionsOriginals spares nearly every call a closer look.
func mentionsOriginals(text string) bool {
	return strings.Contains(text, "everest") || strings.Contains(text, "ctx") || strings.Contains(text, "context_retrieve")
}

// fetchesOriginal reports whether an action calls Everest for an original. "git -C ~/src/everest show" does not.
func fetchesOriginal(action unwrap.Action) bool {
	isOurTool := func(tool string) bool { return strings.HasSuffix(tool, "context_retrieve") }
	isOurCommand := func(invocation command.Invocation) bool {
		words := invocation.Unwrapped()
		return words.Program() == "everest" && len(words) > 1 && slices.Contains([]string{"retrieve", "show", "search"}, words[1])
	}
	return slices.ContainsFunc(action.Tools, isOurTool) || slices.ContainsFunc(command.Invocations(action.Script().Text), isOurCommand)
}

// callText is a call, and the command that it waits on.
func (c *Conversation) callText(result *Result) string {
	text := result.Call.Name + " " + result.Call.Arguments
	if action := c.ActionOf(result); action.Continues() {
		text += " " + action.Script().Text
	}
	return text
}

func (c *Conversation) readsOriginal(result *Result) bool {
	text := c.callText(result)
	// Looking a tool up is not calling it.
	if !mentionsOriginals(text) || dialect.RoleOf(result.Call.Name) == dialect.FindsTools {
		return false
	}
	return originalPath.MatchString(text) || fetchesOriginal(c.ActionOf(result))
}

// Retrieved reports whether the next result's call reads an original, and the kind of output that this holds.
func (c *Conversation) Retrieved(next *Result) (kind string, found bool) {
	if !c.readsOriginal(next) {
		return "", false
	}
	const maxIDs = 8
	for _, id := range originalID.FindAllString(c.callText(next), maxIDs) {
		for _, earlier := range c.Results {
			if earlier.Decision != nil && earlier.Decision.Kind != "" && earlier.Key.ID() == id {
				return earlier.Decision.Kind, true
			}
		}
	}
	return string(compress.KindOther), true
}

// RetrievedKinds lists the kinds of output that the agent has asked for again.
func (c *Conversation) RetrievedKinds() (kinds []compress.Kind) {
	for _, result := range c.Results {
		if result.Decision != nil && result.Decision.Retrieves != "" {
			kinds = append(kinds, compress.Kind(result.Decision.Retrieves))
		}
	}
	return kinds
}

// Digest hashes a command and its output without the output's numbers, since times differ on every run.
func Digest(script command.Script, outputs []compress.Section) string {
	text := []byte(script.Text)
	for _, section := range outputs {
		text = slices.Grow(text, len(section.Text))
		for _, c := range []byte(section.Text) {
			if !isDigit(c) && c != '.' {
				text = append(text, c)
			}
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// RunAgain finds the decision that the next result repeats at once, which shows that the agent wants the rest.
// That counts once for each digest, or a command that is run in a loop would be short and whole by turns.
func (c *Conversation) RunAgain(next *Result, digest string) (earlier *store.Decision, found bool) {
	for _, result := range c.Results {
		if result.Decision != nil && result.Decision.Digest == digest && result.Decision.Retrieves != "" && result.Decision.Parts == nil {
			return nil, false
		}
	}
	return c.JustShortened(next, func(decision *store.Decision) bool { return decision.Digest == digest })
}

// JustShortened finds a matching decision among those of the previous turn that left something out.
func (c *Conversation) JustShortened(next *Result, matches func(*store.Decision) bool) (earlier *store.Decision, found bool) {
	for _, result := range slices.Backward(c.Results) {
		if result.Turn < next.Turn-1 {
			break
		}
		if result.Turn == next.Turn-1 && result.hasGap() && matches(result.Decision) {
			return result.Decision, true
		}
	}
	return nil, false
}

// FromDecisions gives a conversation of which only the decisions are known, one a turn, oldest first.
// It can tell what is asked for again, but holds no text to point at.
func FromDecisions(decisions []*store.Decision) *Conversation {
	c := New("")
	for turn, decision := range decisions {
		c.Push(&Result{Key: decision.Key, Decision: decision, Turn: turn})
	}
	return c
}
