package remote

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/engine/compress"
)

// answerSchema is for servers that can hold a model to one.
var answerSchema = json.RawMessage(`{"type":"json_schema","json_schema":{"name":"compression","strict":true,"schema":{
"type":"object","additionalProperties":false,"required":["type","content"],"properties":{
"type":{"type":"string","enum":["unchanged","plain","code"]},
"content":{"anyOf":[{"type":"null"},{"type":"string"},{"type":"array","items":{"type":"string"}}]}}}}}`)

var (
	// A model's reasoning, up to "</think>". Some servers leave out the opening tag.
	thinking  = regexp.MustCompile(`(?s)^.*?</(?:think|thinking|reasoning)>`)
	codeFence = regexp.MustCompile("(?s)^[^{]*?```[a-zA-Z]*\\s*(.*?)\\s*```[^}]*$")
	lineRange = regexp.MustCompile(`(?s)^\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*(?::(.*))?$`)
)

// parseAnswer reads a model's message. Its errors quote none of it, since they are logged.
func parseAnswer(message string) (answer compress.Answer, err error) {
	message = strings.TrimSpace(message)
	if !json.Valid([]byte(message)) {
		message = codeFence.ReplaceAllString(strings.TrimSpace(thinking.ReplaceAllString(message, "")), "$1")
	}
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(message), &object) != nil {
		return answer, errors.New("it is not a JSON object")
	}
	var kind string
	content := object["content"]
	if len(object) != 2 || content == nil || json.Unmarshal(object["type"], &kind) != nil {
		return answer, errors.New(`its keys are not exactly "type" and "content"`)
	}
	var ranges []string
	switch {
	case kind == "unchanged" && string(content) == "null":
		return answer, nil
	case kind == "plain" && json.Unmarshal(content, &answer.Summary) == nil && strings.TrimSpace(answer.Summary) != "":
		return answer, nil
	case kind != "code" || content[0] != '[' || json.Unmarshal(content, &ranges) != nil:
		return compress.Answer{}, errors.New("its content does not fit its type")
	}
	for _, text := range ranges {
		match := lineRange.FindStringSubmatch(text)
		if match == nil {
			return compress.Answer{}, errors.New("one of its ranges cannot be read")
		}
		omission := compress.Omission{Note: match[3]}
		omission.First, _ = strconv.Atoi(match[1])
		omission.Last = omission.First
		if match[2] != "" {
			omission.Last, _ = strconv.Atoi(match[2])
		}
		answer.Omit = append(answer.Omit, omission)
	}
	return answer, nil
}
