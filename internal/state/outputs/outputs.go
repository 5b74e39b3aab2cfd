// Package outputs tells a person what was done with each tool result, and writes a bad shortening up for a bug report.
package outputs

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"everestagi.com/everest/internal/state/store"
)

// An Output is one tool result and what was done with it.
type Output struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Run, Agent and Project are empty for a text that came from no agent, as with "everest compress".
	Run       string `json:"run"`
	Agent     string `json:"agent"`
	Project   string `json:"project"`
	Command   string `json:"command"`
	Kind      string `json:"kind"`
	Shortened bool   `json:"shortened"`
	Reason    string `json:"reason"`
	// Verdict says whether the engine took it for an answer or a log, and why. It is empty if the engine did not see it.
	Verdict      string `json:"verdict,omitempty"`
	BytesBefore  int    `json:"bytes_before"`
	BytesAfter   int    `json:"bytes_after"`
	TokensBefore int    `json:"tokens_before,omitempty"`
	TokensAfter  int    `json:"tokens_after,omitempty"`
	// Only Find fills in the texts, and only of a shortened result. Before is empty once the original has expired.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Needed is the user's word, for a report, on what the agent needed and did not get.
	Needed string `json:"-"`
	// CompressorFailure is why the built-in engine took it in place of the model-backed one.
	CompressorFailure string `json:"compressor_failure,omitempty"`
}

// Explanation says what was done and why, as in "sent unchanged: a read of source".
func (o Output) Explanation() string {
	// The first release stored this word, which only its authors understood.
	text := "shortened: " + strings.ReplaceAll(o.Reason, "pointers", "lines already seen left out")
	if !o.Shortened {
		text = "sent unchanged: " + o.Reason
	}
	if o.CompressorFailure != "" {
		text += "; by the built-in engine, since " + o.CompressorFailure
	}
	return text
}

// Describe gives each decision as an Output, without its texts.
func Describe(s *store.Store, decisions ...*store.Decision) []Output {
	outputs := []Output{}
	runs := map[string]store.Run{"": {}}
	for _, d := range decisions {
		if _, known := runs[d.Run]; !known {
			runs[d.Run], _ = s.Run(d.Run) // an output is worth showing without its run
		}
		outputs = append(outputs, Output{
			ID: d.Key.ID(), Time: d.Created, Run: d.Run, Agent: runs[d.Run].Agent, Project: runs[d.Run].Project,
			Command: d.Command, Kind: d.Kind, Shortened: d.Parts != nil, Reason: d.Reason, Verdict: d.Verdict,
			CompressorFailure: d.CompressorFailure,
			BytesBefore:       d.BytesBefore, BytesAfter: d.BytesAfter, TokensBefore: d.TokensBefore, TokensAfter: d.TokensAfter,
		})
	}
	return outputs
}

// Recent gives the newest outputs, newest first.
func Recent(s *store.Store, pick store.Pick, limit int) ([]Output, error) {
	if !s.Exists() {
		return []Output{}, nil
	}
	decisions, err := s.Recent(pick, limit)
	return Describe(s, decisions...), err
}

// Last names the newest output of the chosen runs.
const Last = "last"

// Find gives one output with its texts. Its name is Last, or an id in any of its forms, or the start of just one id.
func Find(s *store.Store, pick store.Pick, name string) (Output, error) {
	id, err := resolve(s, pick, name)
	if err != nil {
		return Output{}, err
	}
	decision, err := s.Find(id)
	if errors.Is(err, store.ErrNotFound) {
		return Output{}, fmt.Errorf("no output has the id %s; it may have expired. List them with: everest show", id)
	}
	if err != nil {
		return Output{}, err
	}
	output := Describe(s, decision)[0]
	if !output.Shortened {
		return output, nil
	}
	for _, part := range decision.Parts {
		output.After += part
		if !strings.HasSuffix(part, "\n") && len(decision.Parts) > 1 {
			output.After += "\n"
		}
	}
	output.Before, err = s.Original(id)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return output, err
}

func resolve(s *store.Store, pick store.Pick, name string) (id string, err error) {
	if id, whole := store.ParseID(name); whole {
		return id, nil
	}
	if name == Last {
		newest, err := Recent(s, pick, 1)
		if err != nil {
			return "", err
		}
		if len(newest) == 0 {
			return "", errors.New("there are no outputs yet")
		}
		return newest[0].ID, nil
	}
	prefix := strings.TrimPrefix(strings.ToLower(name), "ctx-")
	if prefix == "" || strings.Trim(prefix, "0123456789abcdef") != "" {
		return "", fmt.Errorf(`%q is not an id, the start of one, or "last"; list them with: everest show`, name)
	}
	const listed = 5
	ids, err := s.IDsStartingWith(prefix, listed)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", fmt.Errorf("no output has an id that starts with %s; list them with: everest show", prefix)
	case len(ids) > 1:
		return "", fmt.Errorf("more than one id starts with %s, such as %s; give more of it", prefix, strings.Join(ids, ", "))
	}
	return ids[0], nil
}
