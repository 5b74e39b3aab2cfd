package replay

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
)

// A sight tells what the model could still see of a thread, as one pass has shortened and pruned it.
type sight struct {
	thread *thread
	// results has the result for the item of each call and each result, once that has been sent.
	results []*conversation.Result
	notes   map[int]*rewrite.Note
	// fetched are the originals that the model has had to read, by their items.
	fetched map[int]*conversation.Result
	// searchables are by the text as it is sent. All passes share them.
	searchables map[string]string
}

// textOf gives an item as the model has it.
func (s *sight) textOf(item int) string {
	result := s.results[item]
	switch {
	case s.notes[item] != nil:
		return s.notes[item].Text + "\n" + s.thread.items[item].Texts[1]
	case result == nil:
		return contentOf(s.thread.items[item])
	case s.thread.items[item].Kind == wire.ToolCall:
		return result.Call.Arguments
	}
	return strings.Join(result.Texts(), "\n")
}

func (s *sight) holds(text string, e evidence) bool {
	if _, isKnown := s.searchables[text]; !isKnown {
		s.searchables[text] = searchable(text)
	}
	return strings.Contains(s.searchables[text], e.text)
}

// isUnchanged is quick, since a text that has not been replaced is the same string.
func (s *sight) isUnchanged(item int) bool {
	result, original := s.results[item], s.thread.items[item]
	switch {
	case s.notes[item] != nil:
		return !prune.IsStub(s.notes[item].Text)
	case result == nil:
		return true
	case original.Kind == wire.ToolCall:
		return result.Call.Arguments == original.Call.Arguments
	}
	return result.VisibleKey() == result.Key
}

// has looks first where some evidence came from, and then in all else that came before an item.
func (s *sight) has(e evidence, before int) bool {
	if e.source >= before || s.isUnchanged(e.source) || s.holds(s.textOf(e.source), e) {
		return true
	}
	for _, original := range s.fetched {
		if s.holds(original.Texts()[0], e) {
			return true
		}
	}
	for item := range slices.Backward(s.results[:before]) {
		if s.holds(s.textOf(item), e) {
			return true
		}
	}
	return false
}
