package command

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxNesting = 4 // of "sh -c" inside "sh -c"
	// The parser recurses without a limit, and a stack overflow cannot be recovered from.
	maxParsed, maxBrackets = 128 << 10, 4000
)

// parseSteps lists the pipelines of a shell text, in the order in which they print.
func (s *Script) parseSteps(text string, nesting int) []Step {
	if file, parsed := parseWithinLimits(text, nesting); parsed {
		return walker{script: s, nesting: nesting}.steps(file)
	}
	return guessSteps(text)
}

// guessSteps errs towards a read for a text that cannot be parsed.
func guessSteps(text string) []Step {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n;&|(\"'", r) }) {
		if slices.Contains(printers, word) || word == "sed" || word == "awk" {
			return []Step{{Kind: Read}}
		}
	}
	return []Step{{Kind: Run}}
}

type walker struct {
	script  *Script
	nesting int
}

func (w walker) steps(root syntax.Node) []Step {
	var steps []Step
	syntax.Walk(root, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if ok {
			steps = append(steps, w.statement(statement, nil)...)
		}
		return !ok
	})
	return steps
}

// statement gives the steps of one statement, whose input is piped from upstream.
func (w walker) statement(statement *syntax.Stmt, upstream []Step) []Step {
	var input []string
	for _, redirect := range statement.Redirs {
		toStdout := redirect.N == nil || redirect.N.Value == "1"
		switch target := literal(redirect.Word); redirect.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
			if toStdout && !strings.HasPrefix(target, "/dev/std") && target != "/dev/tty" {
				return []Step{{Kind: Run}} // its errors may still show
			}
		case syntax.RdrIn:
			input = append(input, target)
		case syntax.Hdoc, syntax.DashHdoc:
			if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				if steps := w.program(append(arguments(call), "-c", literal(redirect.Hdoc)), nil); slices.ContainsFunc(steps, isRead) &&
					isInterpreter(literal(call.Args[0])) {
					return steps
				}
			}
		}
	}
	if len(input) > 0 {
		upstream = []Step{fileStep(input)}
	}
	var steps []Step
	switch node := statement.Cmd.(type) {
	case nil:
		return upstream
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
			return w.statement(node.Y, w.statement(node.X, upstream))
		}
		// Appending to the left side's steps keeps a long "a && b && c" linear.
		steps = append(w.statement(node.X, nil), w.statement(node.Y, nil)...)
	case *syntax.CallExpr:
		steps = w.program(arguments(node), upstream)
		// "echo $(cat file)" prints the file, as may "x=$(cat file)" later on.
		if inner := w.steps(node); len(inner) > 0 && (len(steps) == 0 || steps[0].Kind == Echo) {
			steps = unbounded(append(inner, steps...))
		}
	case *syntax.Block, *syntax.Subshell, *syntax.TimeClause:
		steps = w.steps(node)
	default: // a loop, a branch or a function may print its body any number of times
		body := w.steps(node)
		if isPoll(node) {
			body = repeated(body)
		}
		steps = unbounded(append(upstream, body...))
	}
	if statement.Background {
		w.script.Unordered = true
	}
	return steps
}

func isRead(step Step) bool { return step.Kind == Read }

func unbounded(steps []Step) []Step {
	for i := range steps {
		steps[i].MaxLines = 0
	}
	return steps
}

func arguments(call *syntax.CallExpr) []string {
	args := make([]string, len(call.Args))
	for i, word := range call.Args {
		args[i] = literal(word)
	}
	return args
}

// literal gives a word without its quotes. "$" stands for each expansion.
func literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var text strings.Builder
	var write func(parts []syntax.WordPart)
	write = func(parts []syntax.WordPart) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				text.WriteString(part.Value)
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
			case *syntax.DblQuoted:
				write(part.Parts)
			default:
				text.WriteByte('$')
			}
		}
	}
	write(word.Parts)
	return text.String()
}

func programName(word string) string { return path.Base(strings.TrimPrefix(word, `\`)) }

// Join writes an argument list as one command. A list that only hands a text
// to a shell gives that text.
func Join(args []string) string {
	if len(args) == 3 && slices.Contains(shells, programName(args[0])) && strings.HasSuffix(args[1], "c") {
		return args[2]
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i], _ = syntax.Quote(arg, syntax.LangBash)
	}
	return strings.Join(quoted, " ")
}
