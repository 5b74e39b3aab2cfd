package wire

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// Gemini is Google's generateContent API.
type Gemini struct{}

// Parse implements API. The model is only in the path, as in "/v1beta/models/NAME:generateContent".
func (Gemini) Parse(head Head, body []byte) (*Request, error) {
	request := &Request{Body: body, Conversation: sessionHeader(head.Header)}
	if model, _, isCall := strings.Cut(path.Base(head.URL.Path), ":"); isCall {
		request.Model = model
	}
	p := geminiParser{Scanner: jsonspan.NewScanner(body), request: request}
	p.Object(p.member)
	if err := p.Finish(); err != nil {
		return nil, err
	}
	request.identify(head.Header.Get)
	// A request without tools, such as one that chooses a model, may quote the first words without holding the history.
	if len(request.Tools) > 0 {
		request.nameByOpening()
	}
	return request, nil
}

type geminiParser struct {
	*jsonspan.Scanner
	request *Request
}

func (p geminiParser) member(key []byte) {
	switch string(key) {
	case "generateContentRequest": // as the route that counts tokens may hold it
		p.Object(p.member)
	case "systemInstruction", "system_instruction":
		_, parts := p.content()
		for _, part := range parts {
			p.request.Instructions = append(p.request.Instructions, part.Texts...)
		}
	case "tools":
		p.request.readTools(p.Scanner)
	case "contents":
		p.Array(p.message)
	}
}

func (p geminiParser) message() {
	role, parts := p.content()
	// A client need not give its calls ids. The results then come in the order of the calls.
	namesakes := map[string]int{}
	for _, item := range parts {
		switch {
		case item.Kind == 0 && role.Is(p.request.Body, "model"):
			item.Kind = ModelText
		case item.Kind == 0:
			item.Kind = UserText
		case item.CallID == "":
			name := item.Name.Text(p.request.Body)
			item.CallID = name + "#" + strconv.Itoa(namesakes[name])
			namesakes[name]++
		}
		if item.Kind != UserText || len(item.Texts) > 0 { // a picture beside a result is no word of the user's
			p.request.Items = append(p.request.Items, item)
		}
	}
}

// content reads one message. A part's kind is set only for a call or a result.
func (p geminiParser) content() (role jsonspan.Span, parts []Item) {
	p.Object(func(key []byte) {
		switch string(key) {
		case "role":
			role = p.Value()
		case "parts":
			p.Array(func() { parts = append(parts, p.part()) })
		}
	})
	return role, parts
}

func (p geminiParser) part() (item Item) {
	p.Object(func(key []byte) {
		switch string(key) {
		case "text":
			item.Texts = textSpans(p.Scanner, p.request.Body)
		case "functionCall", "function_call":
			item = p.function(ToolCall)
		case "functionResponse", "function_response":
			item = p.function(ToolResult)
		}
	})
	return item
}

func (p geminiParser) function(kind ItemKind) Item {
	item := Item{Kind: kind}
	p.Object(func(key []byte) {
		switch string(key) {
		case "id":
			item.CallID = p.Value().Text(p.request.Body)
		case "name":
			item.Name = p.Value()
		case "args":
			item.Arguments = p.Value()
		case "response":
			p.Object(func(key []byte) { p.responseMember(string(key), &item) })
		}
	})
	return item
}

// responseMember takes only the members that by convention hold a tool's text. Any other is data of the client's own.
func (p geminiParser) responseMember(key string, result *Item) {
	if isText := key == "output" || key == "error" || key == "result" || key == "content"; isText && p.Peek() == '"' {
		result.Texts = append(result.Texts, p.Value())
		result.IsError = result.IsError || key == "error"
	}
}

// Read implements API. It leaves out the calls, since every request repeats them.
func (Gemini) Read(event []byte, reply *Reply) {
	// A stream that is not asked for as events is one list of them.
	for _, chunk := range gjson.ParseBytes(event).Array() {
		reply.ID = cmp.Or(reply.ID, strings.Clone(chunk.Get("responseId").Str))
		reply.Model = cmp.Or(reply.Model, strings.Clone(strings.TrimPrefix(chunk.Get("modelVersion").Str, "models/")))
		if usage := chunk.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
			cached := usage.Get("cachedContentTokenCount").Int()
			reply.Usage = &tokens.Usage{
				Uncached: max(0, usage.Get("promptTokenCount").Int()-cached) + usage.Get("toolUsePromptTokenCount").Int(),
				Cached:   cached,
				Output:   usage.Get("candidatesTokenCount").Int() + usage.Get("thoughtsTokenCount").Int(),
			}
		}
		reply.Done = reply.Done || chunk.Get("candidates.0.finishReason").Str != "" || chunk.Get("promptFeedback.blockReason").Exists()
	}
}
