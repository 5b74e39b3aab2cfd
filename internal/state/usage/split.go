package usage

import (
	"math"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A Response is one response's usage, and what its request was made of.
type Response struct {
	// Entry is its ledger entry of store.LineUsage.
	store.Entry
	// Pieces leave out the messages. Sums.Add may change them.
	Pieces []Piece
	// MessageTokens is our count of the user's and the model's messages and calls, as far as they can be read.
	MessageTokens float64
	// Pause is the time since the conversation's last response; 0 if none is known.
	Pause time.Duration
	// Effort is how hard the model was asked to think, and Change what the agent had changed since its last request. Either may be empty.
	Effort string
	Change Change
	// PromptsSuggestion is set if the agent follows the response with a request of its own, for what the user might say next.
	PromptsSuggestion bool
}

// A Change is one that empties the prompt cache. The history stores these names.
type Change string

// The changes.
const (
	OfModel        Change = "model"
	OfEffort       Change = "effort"
	OfToolList     Change = "tools"
	OfSystemPrompt Change = "instructions"
)

// A Setup is what a request asked for.
type Setup struct {
	Model, Effort string
	// MissCause is the reason that the server or the agent gave for a miss, such as "tools_changed".
	MissCause string
}

// ChangeFrom gives what has changed since an earlier request, or "".
func (s Setup) ChangeFrom(last Setup) Change {
	switch {
	case last.Model != "" && s.Model != last.Model:
		return OfModel
	case last.Effort != "" && s.Effort != "" && s.Effort != last.Effort:
		return OfEffort
	case strings.Contains(s.MissCause, "tools_changed"):
		return OfToolList
	case strings.Contains(s.MissCause, "system_"):
		return OfSystemPrompt
	}
	return ""
}

// Sums add up spending by run, quarter hour, prices, line and name.
type Sums map[store.Spending]*store.Spending

// Add shares a response's tokens out among its pieces.
func (s Sums) Add(response Response) {
	used := response.Tokens
	s.put(response.Entry, string(Output), "", 0, tokens.Usage{Output: used.Output})
	if response.Effort != "" {
		s.put(response.Entry, store.LineEffort, response.Effort, 1, tokens.Usage{Output: used.Output})
	}
	if response.PromptsSuggestion {
		s.put(response.Entry, store.LineSuggestions, "", 1, tokens.Usage{Cached: used.Input()})
	}
	pieces := response.fitted()
	fresh, rewritten := response.freshTokens(pieces)
	cached := make([]float64, len(pieces))
	for i, piece := range pieces {
		cached[i] = max(0, piece.Tokens-fresh[i])
	}
	lost := Piece{Part: Rewritten, IsNew: rewritten > 0, IsResult: true}
	if response.isBroken() {
		lost.Part, lost.Server = Broken, string(response.Change)
	}
	pieces = append(pieces, lost)
	fresh = append(fresh, rewritten)
	cached = append(cached, 0)

	uncachedShares, writeShares, cachedShares := apportion(used.Uncached, fresh), apportion(used.CacheWrite, fresh), apportion(used.Cached, cached)
	for i, piece := range pieces {
		share := tokens.Usage{Uncached: uncachedShares[i], CacheWrite: writeShares[i], Cached: cachedShares[i]}
		var uses int64
		if piece.IsNew && piece.IsResult {
			uses = 1
		}
		s.put(response.Entry, string(piece.Part), piece.Server, uses, share)
		putNamed := func(line, name string, share tokens.Usage) {
			if name != "" {
				s.put(response.Entry, line, name, uses, share)
			}
		}
		putNamed(store.LineCommand, piece.Command, share)
		putNamed(store.LineFile, piece.File, share)
		if piece.IsResult {
			share = tokens.Usage{}
		}
		putNamed(store.LineSkill, piece.Skill, share)
		putNamed(store.LineTool, piece.Tool, share)
	}
}

// isBroken reports whether a change, rather than a pause, is to blame if the cache has gone.
func (r Response) isBroken() bool { return r.Change != "" && r.Pause < savings.LongCacheLife }

// AddServerWork adds what the server spent on work of its own.
func (s Sums) AddServerWork(entry store.Entry) { s.put(entry, string(ServerWork), "", 0, entry.Tokens) }

// AddWhole adds a ledger entry as it is, for a history that is not in the store.
func (s Sums) AddWhole(entry store.Entry) { s.put(entry, entry.Line, "", entry.Count, entry.Tokens) }

func (s Sums) put(of store.Entry, line, name string, count int64, share tokens.Usage) {
	if count == 0 && share == (tokens.Usage{}) {
		return
	}
	key := store.Spending{Name: name, Entry: store.Entry{
		Run: of.Run, At: store.Slot(of.At), Agent: of.Agent, Project: of.Project, Line: line,
		Model: of.Model, LongCache: of.LongCache, LongPrompt: of.LongPrompt, Priority: of.Priority, Subscription: of.Subscription,
	}}
	sum := s[key]
	if sum == nil {
		sum = new(key)
		s[key] = sum
	}
	sum.Count += count
	sum.Tokens = sum.Tokens.Plus(share)
}

// Take removes the sums that are wanted, and gives them.
func (s Sums) Take(wanted func(store.Spending) bool) (rows []store.Spending) {
	for key, sum := range s {
		if wanted(key) {
			rows = append(rows, *sum)
			delete(s, key)
		}
	}
	return rows
}

// fitted gives the pieces with the messages first, at sizes that add up to the input.
func (r Response) fitted() []Piece {
	pieces := slices.Insert(r.Pieces, 0, Piece{Part: Messages, Tokens: r.MessageTokens})
	var exact, counted float64
	for _, piece := range pieces {
		if piece.IsExact {
			exact += piece.Tokens
		} else {
			counted += piece.Tokens
		}
	}
	input := float64(r.Tokens.Input())
	// Our count is OpenAI's own, so what it misses is reasoning that the request holds sealed. Claude counts every text higher.
	if exact+counted <= input && (!savings.IsClaude(r.Model) || counted == 0) {
		pieces[0].Tokens += input - exact - counted
		return pieces
	}
	if exact >= input {
		counted += exact
		exact = 0
	}
	for i, piece := range pieces {
		if !piece.IsExact || exact == 0 {
			pieces[i].Tokens *= (input - exact) / counted
		}
	}
	return pieces
}

// freshTokens says how many of each piece's tokens were not read from the cache. A cache holds the start of a prompt, so those
// are first the new pieces, then the model's last reply. If a large share is still left after a pause or a change, the cache had gone.
func (r Response) freshTokens(pieces []Piece) (fresh []float64, rewritten float64) {
	fresh = make([]float64, len(pieces))
	left := float64(r.Tokens.Uncached + r.Tokens.CacheWrite)
	var old float64
	for i, piece := range slices.Backward(pieces) {
		if piece.IsNew {
			fresh[i] = min(left, piece.Tokens)
			left -= fresh[i]
		} else {
			old += piece.Tokens
		}
	}
	const lostShare = 0.25
	isLost := left > lostShare*old
	switch {
	case isLost && (r.Pause > savings.ShortCacheLife || r.isBroken()):
		return fresh, left
	case !isLost:
		fresh[0] = min(left, pieces[0].Tokens)
		left -= fresh[0]
		old -= fresh[0]
	}
	for i, piece := range pieces {
		if !piece.IsNew && old > 0 {
			fresh[i] += left * (piece.Tokens - fresh[i]) / old
		}
	}
	return fresh, 0
}

// apportion parts a total by weights, and loses nothing to rounding. With no weight at all, the first gets it.
func apportion(total int64, weights []float64) []int64 {
	shares := make([]int64, len(weights))
	var sum float64
	for _, weight := range weights {
		sum += weight
	}
	if sum <= 0 {
		shares[0] = total
		return shares
	}
	var running float64
	var given int64
	for i, weight := range weights {
		running += weight
		shares[i] = int64(math.Round(float64(total)*running/sum)) - given
		given += shares[i]
	}
	return shares
}
