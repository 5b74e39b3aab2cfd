package command

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An Invocation is one program with its arguments, without their quotes. It has at least one word.
type Invocation []string

// Invocations lists every program that a shell text starts, in the order in which they are written.
// It looks inside "sh -c". A text that cannot be parsed counts as one.
func Invocations(text string) []Invocation { return invocations(text, 0) }

func invocations(text string, nesting int) (all []Invocation) {
	file, parsed := parseWithinLimits(text, nesting)
	if !parsed {
		if words := strings.Fields(text); len(words) > 0 {
			return []Invocation{words}
		}
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			return true
		}
		invocation := Invocation(arguments(call))
		inner := invocation.Unwrapped()
		if len(inner) >= 3 && slices.Contains(shells, inner.Program()) && shellTextFlag.MatchString(inner[1]) {
			all = append(all, invocations(inner[2], nesting+1)...)
		} else {
			all = append(all, invocation)
		}
		return true
	})
	return all
}

func parseWithinLimits(text string, nesting int) (file *syntax.File, parsed bool) {
	if nesting > maxNesting || len(text) > maxParsed || strings.Count(text, "(")+strings.Count(text, "[") > maxBrackets {
		return nil, false
	}
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
		if file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(text), ""); err == nil {
			return file, true
		}
	}
	return nil, false
}

var (
	shellTextFlag = regexp.MustCompile(`^-[a-z]*c$`) // as in "bash -lc"
	// A wrapper only changes how the program after it runs.
	wrappers = []string{"sudo", "env", "command", "exec", "nice", "nohup", "time", "timeout", "stdbuf"}
	// A flag, a variable or a span of time, as in "timeout -k 5 60s" and "env A=1".
	wrapperArgument = regexp.MustCompile(`^(-|\w+=|[\d.]+[smhd]?$)`)
	// A word such as "test" or "test:unit", and no flag, path or free text.
	subcommand = regexp.MustCompile(`^[a-z][a-z0-9:_-]{0,23}$`)
	// These take a subcommand. Any other program's first argument may be the user's own text.
	toolboxes = strings.Fields("git gh go cargo npm npx pnpm yarn bun bunx deno make just mise docker podman kubectl helm terraform uv pip " +
		"poetry bundle rake dotnet swift mvn gradle gradlew bazel brew apt aws gcloud")
)

// Program is the name of the program, without its folder.
func (i Invocation) Program() string { return programName(i[0]) }

// Unwrapped gives "make check" for "timeout 60 env A=1 make check".
func (i Invocation) Unwrapped() Invocation {
	for slices.Contains(wrappers, i.Program()) {
		at := slices.IndexFunc(i[1:], func(word string) bool { return !wrapperArgument.MatchString(word) })
		if at < 0 {
			break
		}
		i = i[1+at:]
	}
	return i
}

// IsIncidental reports whether the program only prepares for another, or prints its own arguments.
func (i Invocation) IsIncidental() bool {
	name := i.Unwrapped().Program()
	return slices.Contains(silent, name) || slices.Contains([]string{"echo", "printf", "pwd", "sleep", "source", "."}, name)
}

// Name gives the program and its subcommand, such as "cargo test" or "npm run build", and none of its operands.
func (i Invocation) Name() string {
	i = i.Unwrapped()
	name := i.Program()
	if len(i) > 2 && isInterpreter(name) && i[1] == "-m" && subcommand.MatchString(i[2]) {
		return name + " -m " + i[2]
	}
	if !slices.Contains(toolboxes, name) {
		return name
	}
	args := i[1:]
	for len(args) > 2 && (args[0] == "-C" || args[0] == "-c") {
		args = args[2:]
	}
	for n, word := range args {
		isWanted := n == 0 || n == 1 && (args[0] == "run" || args[0] == "exec" || i.Program() == "gh")
		if !isWanted || !subcommand.MatchString(word) {
			break
		}
		name += " " + word
	}
	return name
}
