// Package transcript reads past conversations: Codex's rollouts, Claude Code's
// transcripts, a corpus with one conversation a line, and single request bodies.
package transcript

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
)

// The agents, as a corpus names them.
const (
	Codex      = "codex"
	ClaudeCode = "claude-code"
)

// An Item is a message, a call or a result.
type Item struct {
	Kind    wire.ItemKind
	Call    command.Call // a result has only its ID
	Texts   []string
	IsError bool
	At      time.Time

	// Where it stands in its file.
	line  int
	spans []jsonspan.Span
	// alone is set if its line holds nothing else.
	alone bool
}

// A Transcript is one conversation. A compaction starts a new thread.
type Transcript struct {
	Agent   string
	Model   string
	Threads [][]Item
	// BoundThinking is set if the model's reasoning is signed over earlier results.
	BoundThinking bool
}

func (t *Transcript) add(item Item) {
	if len(t.Threads) == 0 {
		t.compact()
	}
	t.Threads[len(t.Threads)-1] = append(t.Threads[len(t.Threads)-1], item)
}

func (t *Transcript) compact() { t.Threads = append(t.Threads, nil) }

// Open reads a file, unzipped and as UTF-8.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(file)
	var reader io.Reader = buffered
	switch start, _ := buffered.Peek(3); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		reader, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		_, err = buffered.Discard(3)
	case bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff")) || bytes.IndexByte(start, 0) >= 0:
		var data []byte
		data, err = io.ReadAll(buffered)
		reader = bytes.NewReader([]byte(safefile.Text(data)))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{reader, file}, nil
}

// Read calls each for every conversation in JSON Lines. It counts the lines that
// are cut, or of a kind that it does not know, and goes on.
func Read(source io.Reader, each func(Transcript) error) (skipped int, err error) {
	var current Transcript
	seen := map[string]bool{}
	lines := bufio.NewReaderSize(source, 1<<16)
	for number := 0; err == nil; number++ {
		var line []byte
		if line, err = lines.ReadBytes('\n'); len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		scanner := jsonspan.NewScanner(line)
		scanner.Value()
		switch record := gjson.ParseBytes(line); {
		case scanner.Finish() != nil:
			skipped++
		case record.Get("items").IsArray():
			if failed := each(fromCorpus(record)); failed != nil {
				return skipped, failed
			}
		case !current.addCodexLine(record, number) && !current.addClaudeLine(record, number, seen):
			skipped++
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return skipped, err
	}
	if len(current.Threads) == 0 {
		return skipped, nil
	}
	return skipped, each(current)
}

// addEmbedded reads a value of a line as the one entry of a request's list.
func (t *Transcript) addEmbedded(api wire.API, list string, record, value gjson.Result, line int) {
	prefix := `{"model":"` + t.Model + `","` + list + `":[`
	body := []byte(prefix + value.Raw + "]}")
	request, err := api.Parse(http.Header{}, body)
	if err != nil {
		return
	}
	t.BoundThinking = t.BoundThinking || request.BoundThinking
	at, _ := time.Parse(time.RFC3339, record.Get("timestamp").Str)
	for _, found := range request.Items {
		item := itemOf(found, body)
		item.At, item.line, item.alone = at, line, len(value.Get("content").Array()) <= 1
		for i := range item.spans {
			shift := value.Index - len(prefix)
			item.spans[i] = jsonspan.Span{Start: item.spans[i].Start + shift, End: item.spans[i].End + shift}
		}
		t.add(item)
	}
}

func itemOf(found wire.Item, body []byte) Item {
	item := Item{Kind: found.Kind, Call: command.Call{ID: found.CallID}, Texts: found.Decode(body), IsError: found.IsError, spans: found.Texts}
	if found.Kind == wire.ToolCall {
		item.Call = found.Call(body)
	}
	return item
}
