package transcript

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// This file reads only the usage in transcripts, which is quick enough for an agent's start to wait for.

// A Response is one of a main conversation's, with its usage.
type Response struct {
	wire.Reply
	At           time.Time
	Conversation string
}

// Responses gives those in a file, in their order. What cannot be read is left out.
func (f Formats) Responses(source io.Reader) (responses []Response) {
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, wire.MaxRequest)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), []byte(`"usage"`)) {
			continue
		}
		line, invalid := parseLine(lines.Bytes(), 0)
		for _, format := range f {
			if invalid != nil || format.ResponseIn == nil {
				continue
			}
			// A response has a line for each of its blocks.
			response, found := format.ResponseIn(line)
			if found && (len(responses) == 0 || responses[len(responses)-1].ID != response.ID) {
				responses = append(responses, response)
			}
		}
	}
	return responses
}

// CacheChoices sums up what the choice between Claude's caches turns on, in the newest of some files.
// isCounted is optional, and leaves out the conversations that have been counted elsewhere.
func (f Formats) CacheChoices(files []string, since time.Time, isCounted func(conversation string) bool) (choices savings.CacheChoices) {
	const mostBytes = 64 << 20
	sums := map[string]*store.Entry{}
	seen := map[string]bool{} // a fork has copies of its parent's responses
	for _, file := range Newest(files, mostBytes) {
		responses := f.responsesSince(file, since)
		if len(responses) == 0 || isCounted != nil && isCounted(responses[0].Conversation) {
			continue
		}
		last := responses[0]
		for _, r := range responses {
			life := savings.ShortCacheLife
			if r.LongCache {
				life = savings.LongCacheLife
			}
			choice := savings.CacheChoice(*r.Usage, life, r.At.Sub(last.At), max(0, r.Usage.Input()-last.Usage.Input()))
			last = r
			if seen[r.ID] || r.At.Before(since) {
				continue
			}
			seen[r.ID] = true
			if sums[r.Model] == nil {
				sums[r.Model] = &store.Entry{Model: r.Model}
			}
			sums[r.Model].Count++
			sums[r.Model].Tokens = sums[r.Model].Tokens.Plus(choice)
		}
	}
	for _, sum := range sums {
		choices = append(choices, *sum)
	}
	return choices
}

func (f Formats) responsesSince(file string, since time.Time) []Response {
	if info, err := os.Stat(file); err != nil || info.ModTime().Before(since) {
		return nil
	}
	source, err := Open(file)
	if err != nil {
		return nil
	}
	defer source.Close()
	return f.Responses(source)
}
