package transcript

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A Document is a file with one conversation, of which a changed copy can be made.
type Document struct {
	Transcript
	Skipped int
	lines   [][]byte
	isBody  bool
}

// Load reads a transcript or a request body.
func Load(path string) (*Document, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	d := &Document{}
	if d.readBody(data) {
		return d, nil
	}
	conversations := 0
	d.lines = bytes.SplitAfter(data, []byte("\n"))
	d.Skipped, err = Read(bytes.NewReader(data), func(t Transcript) error {
		if conversations++; conversations > 1 {
			return errors.New("it holds more than one conversation")
		}
		d.Transcript = t
		return nil
	})
	if err == nil && len(d.Threads) == 0 {
		err = errors.New("it is neither a transcript of Codex or Claude Code, nor a request body")
	}
	return d, err
}

func (d *Document) readBody(data []byte) bool {
	for _, api := range []wire.API{wire.Responses{}, wire.Messages{}, wire.Chat{}} {
		request, err := api.Parse(http.Header{}, data)
		if err != nil || !slices.ContainsFunc(request.Items, func(item wire.Item) bool { return item.Kind == wire.ToolResult }) {
			continue
		}
		d.lines, d.isBody, d.Model, d.BoundThinking = [][]byte{data}, true, request.Model, request.BoundThinking
		for _, found := range request.Items {
			item := itemOf(found, data)
			item.alone = api == wire.Responses{}
			d.add(item)
		}
		return true
	}
	return false
}

// Current gives the history that the agent would send next.
func (d *Document) Current() []Item { return d.Threads[len(d.Threads)-1] }

// MayDrop reports whether the call at an index of Current, and its result, can be taken out.
// A model's reasoning must keep the call that follows it.
func (d *Document) MayDrop(call, result int) bool {
	items := d.Current()
	afterReasoning := call > 0 && items[call-1].Kind == wire.ModelText && !slices.ContainsFunc(items[call-1].Texts, func(text string) bool { return text != "" })
	return items[call].alone && items[result].alone && !afterReasoning
}

// Copy gives the file with some results' texts replaced, and some items left out. Both are by their index in Current.
func (d *Document) Copy(replaced map[int][]string, dropped []int) ([]byte, error) {
	items, lines := d.Current(), slices.Clone(d.lines)
	edits := map[int][]jsonspan.Edit{}
	for index, texts := range replaced {
		if items[index].line < 0 {
			return nil, errors.New("a corpus record cannot be written back")
		}
		for i, span := range items[index].spans {
			edits[items[index].line] = append(edits[items[index].line], jsonspan.Edit{Span: span, Value: jsonspan.Quote(texts[i])})
		}
	}
	for line, changes := range edits {
		lines[line] = jsonspan.Splice(lines[line], changes)
	}
	if d.isBody {
		return withoutCalls(lines[0], items, dropped), nil
	}
	// Claude Code links each line to the one before it.
	parents := map[string]string{}
	for _, index := range dropped {
		line := items[index].line
		if id := gjson.GetBytes(lines[line], "uuid").Raw; id != "" {
			parents[id] = gjson.GetBytes(lines[line], "parentUuid").Raw
		}
		lines[line] = nil
	}
	for i := 0; i < len(lines) && len(parents) > 0; i++ {
		was := gjson.GetBytes(lines[i], "parentUuid").Raw
		parent := was
		for hops := 0; parents[parent] != "" && hops < len(lines); hops++ {
			parent = parents[parent]
		}
		if parent != was {
			lines[i], _ = sjson.SetRawBytes(lines[i], "parentUuid", []byte(parent)) // it fails only on an empty path
		}
	}
	return bytes.Join(lines, nil), nil
}

func withoutCalls(body []byte, items []Item, dropped []int) []byte {
	if len(dropped) == 0 {
		return body
	}
	input := gjson.GetBytes(body, "input")
	var kept [][]byte
	for _, entry := range input.ForEach {
		if id := entry.Get("call_id").Str; !slices.ContainsFunc(dropped, func(index int) bool { return items[index].Call.ID == id }) {
			kept = append(kept, []byte(entry.Raw))
		}
	}
	list := slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]"))
	return jsonspan.Splice(body, []jsonspan.Edit{{Span: jsonspan.Span{Start: input.Index, End: input.Index + len(input.Raw)}, Value: list}})
}
