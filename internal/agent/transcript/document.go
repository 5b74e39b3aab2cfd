package transcript

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
func (f Formats) Load(path string) (*Document, error) {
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
	d.Skipped, err = f.Read(bytes.NewReader(data), func(t Transcript) error {
		if t.IsSubagent && conversations > 0 {
			return nil
		}
		conversations++
		if conversations > 1 {
			return errors.New("it holds more than one conversation")
		}
		d.Transcript = t
		return nil
	})
	if err == nil && len(d.Threads) == 0 {
		err = errors.New("it is neither a transcript that Everest can read, nor a request body")
	}
	return d, err
}

func (d *Document) readBody(data []byte) bool {
	for _, api := range wire.APIs() {
		request, err := api.Parse(wire.Head{}, data)
		if err != nil || !slices.ContainsFunc(request.Items, func(item wire.Item) bool { return item.Kind == wire.ToolResult }) {
			continue
		}
		d.lines = [][]byte{data}
		d.isBody = true
		d.Model = request.Model
		d.BoundThinking = request.BoundThinking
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
	afterReasoning := call > 0 && items[call-1].Kind == wire.ModelText && strings.Join(items[call-1].Texts, "") == ""
	return items[call].alone && items[result].alone && !afterReasoning
}

// Copy gives the file with some results' texts replaced, and some items left out. Both are by their index in Current.
func (d *Document) Copy(replaced map[int][]string, dropped []int) ([]byte, error) {
	items := d.Current()
	lines := slices.Clone(d.lines)
	edits := map[int][]jsonspan.Edit{}
	for index, texts := range replaced {
		if d.inCorpus {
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
	var droppedLines []int
	for _, index := range dropped {
		droppedLines = append(droppedLines, items[index].line)
	}
	if d.Format.Relink != nil {
		d.Format.Relink(lines, droppedLines)
	}
	for _, line := range droppedLines {
		lines[line] = nil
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
