package command

import (
	"regexp"
	"slices"
	"strings"
)

// This file tells what little can be known of a program that is no printer or searcher.

var buildCommand = regexp.MustCompile(`^((npx|bunx|python3? -m|(uv|poetry) run|bundle exec) )?` +
	`(pytest|unittest|jest|vitest|mocha|rspec|tsc|eslint|mypy|mvnw?|gradlew?|ctest|` +
	`(go|cargo|dotnet|npm|pnpm|yarn|bun|make|swift)( run)? (test|build|check|clippy|vet|install|ci|lint)\S*) `)

func runStep(name string, args []string) Step {
	const reach = 5 // later arguments are operands, such as files
	opening := args[:min(len(args), reach)]
	// A service's log is a file too, which "docker logs" or "journalctl" prints.
	keepsLogs := slices.Contains(toolboxes, name) && (slices.Contains(opening, "logs") || slices.Contains(args, "--log"))
	printsLog := keepsLogs || name == "journalctl" || name == "dmesg"
	return Step{
		Kind: Run, Builds: buildCommand.MatchString(name + " " + strings.Join(opening, " ") + " "),
		PrintsLog: printsLog, Selects: printsLog && split(args, "g").has("g", "grep", "until"),
	}
}

func stemOf(name string, args []string) string {
	const maxLength = 80 // a pointer's note spells it out
	operands := args
	if option := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }); option >= 0 {
		operands = args[:option]
	}
	stem := name + " " + strings.Join(operands, " ")
	// A variable may stand for something else each time.
	if len(operands) == 0 || len(stem) > maxLength || strings.ContainsAny(stem, "$\n") {
		return ""
	}
	return stem
}
