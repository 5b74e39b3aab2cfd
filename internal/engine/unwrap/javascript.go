package unwrap

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A token is one word of a script. A literal's text is its value.
type token struct {
	text      string
	isLiteral bool
}

// parseJavaScript finds the tools that a code-mode script calls. It reads
// tokens and runs nothing, so a command that is computed stays a guess.
func parseJavaScript(source string) Action {
	tokens := tokenize(source)
	action := Action{InOrder: true}
	repeats := false
	computed, usesOutput, buildsObject := false, false, false
	for i, t := range tokens {
		at := func(n int) string {
			if i+n < 0 || i+n >= len(tokens) {
				return ""
			}
			return tokens[i+n].text
		}
		usesOutput = usesOutput || t.text == "output" && (at(-1) == "." || at(-1) == "?.")
		buildsObject = buildsObject || t.text == "output" && at(1) == ":" || t.text == "..." && at(-1) != "[" || t.text == "stringify"
		if !t.isLiteral {
			method := at(-1) == "." && at(1) == "("
			reorders := t.text == "async" || method && slices.Contains(reorderingMethods, t.text) || t.text == "const" && at(1) == "["
			action.InOrder = action.InOrder && !reorders
			repeats = repeats || (t.text == "for" || t.text == "while") && at(1) == "(" || method && t.text == "map"
		}
		if t.isLiteral || t.text != "tools" || at(1) != "." || at(3) != "(" {
			continue
		}
		args := literalProperties(tokens[i+4:])
		action.Tools = append(action.Tools, at(2))
		switch name := at(2); dialect.RoleOf(name) {
		case dialect.RunsCommand:
			text, ok := args["cmd"]
			if !ok {
				text, ok = args["command"]
			}
			computed = computed || !ok
			action.Sources = append(action.Sources, Source{Script: command.Parse(text)})
		case dialect.TypesIntoCommand:
			action.Sources = append(action.Sources, typedInto(args["session_id"], args["chars"]))
		default:
			action.Sources = append(action.Sources, Source{Script: toolScript(name, func(key string) string { return args[key] })})
		}
	}
	if computed {
		action.InOrder = false
		action.Sources = append(action.Sources, possibleCommands(tokens)...)
	}
	if len(action.Sources) == 0 {
		action.Sources = []Source{{Script: command.Script{Text: source}}}
	}
	if repeats {
		for i := range action.Sources {
			action.Sources[i].Script.Unordered = true
		}
	}
	if directive := scriptDirective.FindStringSubmatch(source); directive != nil {
		for i := range action.Sources {
			action.Sources[i].Script.Obey(directive[1])
		}
	}
	action.Bare = usesOutput && !buildsObject
	return action
}

// A script's first line may be "// compress: QUESTION", or its second if the first is the agent's own "// @exec: {...}".
var scriptDirective = regexp.MustCompile(`\A\s*(?://\s*@exec:.*\s*)?// compress:(.*)`)

var reorderingMethods = []string{"then", "sort", "reverse", "race", "any"}

// possibleCommands takes every literal for a command, since any may be one.
func possibleCommands(tokens []token) []Source {
	var sources []Source
	for _, t := range tokens {
		if t.isLiteral && strings.Contains(strings.TrimSpace(t.text), " ") {
			sources = append(sources, Source{Script: command.Parse(t.text)})
		}
	}
	return sources
}

// literalProperties reads the properties of "{key: literal, ...}" whose whole value is a literal.
func literalProperties(tokens []token) map[string]string {
	properties := map[string]string{}
	depth := 0
	for i, t := range tokens {
		switch {
		case t.isLiteral:
		case t.text == "{" || t.text == "[" || t.text == "(":
			depth++
		case t.text == "}" || t.text == "]" || t.text == ")":
			depth--
		case t.text == ":" && depth == 1 && i+2 < len(tokens) && tokens[i+1].isLiteral && (tokens[i+2].text == "," || tokens[i+2].text == "}"):
			properties[tokens[i-1].text] = tokens[i+1].text
		}
		if depth <= 0 || i > maxArgumentTokens {
			break
		}
	}
	return properties
}

const maxArgumentTokens = 400

// tokenize drops spaces and comments. A template becomes one literal, with
// "$X" for each substitution, and is followed by the substitutions' tokens.
func tokenize(source string) []token {
	lexer := js.NewLexer(parse.NewInputString(source))
	type template struct {
		text  []byte
		inner []token
	}
	stack := []template{{}}
	previous := js.SemicolonToken
	for {
		kind, data := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && expectsValue(previous) {
			kind, data = lexer.RegExp()
		}
		top := &stack[len(stack)-1]
		switch {
		case kind == js.ErrorToken:
			return stack[0].inner
		case kind == js.WhitespaceToken || kind == js.LineTerminatorToken || kind == js.CommentToken || kind == js.CommentLineTerminatorToken:
			continue
		case kind == js.StringToken || kind == js.TemplateToken:
			top.inner = append(top.inner, token{unescapeJavaScript(inside(data, 1)), true})
		case kind == js.TemplateStartToken:
			stack = append(stack, template{text: []byte(inside(data, 2))})
		case kind == js.TemplateMiddleToken:
			top.text = append(append(top.text, "$X"...), inside(data, 2)...)
		case kind == js.TemplateEndToken && len(stack) > 1:
			stack = stack[:len(stack)-1]
			outer := &stack[len(stack)-1]
			outer.inner = append(outer.inner, token{unescapeJavaScript(string(top.text) + "$X" + inside(data, 1)), true})
			if len(stack) == 1 && mentionsTools(top.inner) {
				outer.inner = append(outer.inner, top.inner...)
			}
		default:
			top.inner = append(top.inner, token{string(data), js.IsNumeric(kind)})
		}
		previous = kind
	}
}

func mentionsTools(tokens []token) bool {
	for _, t := range tokens {
		if t.text == "tools" || t.text == "output" {
			return true
		}
	}
	return false
}

// inside strips a literal's opening character and its closing ones.
func inside(data []byte, closing int) string {
	if len(data) <= closing {
		return ""
	}
	return string(data[1 : len(data)-closing])
}

func expectsValue(previous js.TokenType) bool {
	ends := previous == js.CloseParenToken || previous == js.CloseBracketToken || previous == js.CloseBraceToken
	return previous == js.ReturnToken || js.IsPunctuator(previous) && !ends
}

var javaScriptEscape = regexp.MustCompile(`(?s)\\(x[[:xdigit:]]{2}|u\{[[:xdigit:]]{1,6}\}|.)`)

// unescapeJavaScript handles the escapes that JSON lacks, and leaves the rest to it.
func unescapeJavaScript(text string) string {
	return jsonspan.Unescape(javaScriptEscape.ReplaceAllStringFunc(text, func(escape string) string {
		switch digits := strings.Trim(escape[2:], "{}"); {
		case len(escape) > 3 && (escape[1] == 'x' || escape[1] == 'u'):
			code, _ := strconv.ParseInt(digits, 16, 32)
			return strings.ReplaceAll(string(rune(code)), `\`, `\\`)
		case escape[1] == '\n':
			return ""
		case strings.IndexByte(`"\/bfnrtu`, escape[1]) < 0:
			return escape[1:]
		}
		return escape
	}))
}
