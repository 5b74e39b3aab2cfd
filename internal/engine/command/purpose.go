package command

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file tells what a program that is no printer or searcher is run for: to get an answer, or to get work done.
// A program that is in neither list is judged by its output.

var (
	buildCommand = regexp.MustCompile(`^((npx|bunx|python3? -m|(uv|poetry) run|bundle exec) )?` +
		`(pytest|unittest|jest|vitest|mocha|rspec|tsc|eslint|mypy|mvnw?|gradlew?|ctest|` +
		`(go|cargo|dotnet|npm|pnpm|yarn|bun|make|swift)( run)? (test|build|check|clippy|vet|install|ci|lint)\S*) `)

	queryPrograms = strings.Fields("psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client mongosh redis-cli bq jq yq xq xmllint " +
		"ps top env printenv df mount lsof lsblk netstat ss ip seq nm objdump readelf strings cmp comm sdiff colordiff getent sysctl cloc tokei " +
		"iptables ip6tables iptables-save nft svn hg jj fossil p4")
	// These take the names of tasks, of which a few only print something, as "dependency:tree" does.
	taskRunners = strings.Fields("mvn mvnw gradle gradlew sbt mix rake rails")
	queryTasks  = strings.Fields("dependencies dependencyInsight dependencyTree deps effective-pom projects properties routes tasks")
	// A subcommand or a flag that asks a question, whatever the program.
	queryWords = strings.Fields("get list ls ps show describe status plan diff template config inspect query images tree outdated freeze " +
		"history search info top stats report api env why explain --list -list --help --collect-only --listTests --print-config " +
		"preview --dry-run --dryrun --simulate --noop --what-if --check")
	// The letter by which a program is told only to say what it would do.
	dryRunLetters = map[string]string{"rsync": "n", "make": "n", "ninja": "n", "apt": "s", "apt-get": "s"}
	// A word in a script's or a target's name that asks a question.
	queryNames = strings.Fields("list show print dump report query stats summary")

	workPrograms = strings.Fields("ninja cmake bazel gcc g++ clang javac rustc tox nox journalctl dmesg rsync")
	usualTargets = strings.Fields("all clean debug dist doc docs release")
	// A word in a subcommand, a flag or a script's name that asks for work.
	workWords = strings.Fields("build test tests check ci install update upgrade compile deploy apply destroy sync pull push lint log logs serve")
)

func runStep(name string, args []string) Step {
	const reach = 4 // later arguments are operands, such as files
	opening := args[:min(len(args), reach)]
	step := Step{Kind: Run, Builds: buildCommand.MatchString(name + " " + strings.Join(opening, " ") + " ")}
	asks := func(arg string) bool { return slices.Contains(queryWords, arg) }
	asksByFlag := func(arg string) bool { return strings.HasPrefix(arg, "-") && asks(arg) }
	words := strings.FieldsFunc(name+" "+strings.Join(opening, " "), func(r rune) bool { return strings.ContainsRune(" -_.:", r) })
	step.Answers = slices.Contains(queryPrograms, name) || slices.ContainsFunc(args, asksByFlag) || !step.Builds && slices.ContainsFunc(opening, asks)
	namesQuery := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(queryNames, word) })
	step.Answers = step.Answers || isDryRun(name, args) || namesQuery && !step.Builds
	step.Answers = step.Answers || slices.Contains(taskRunners, name) && slices.ContainsFunc(args, isQueryTask)
	step.Logs = step.Builds || name == "make" && !slices.ContainsFunc(args, isOwnTarget) || slices.Contains(workPrograms, name) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(workWords, word) })
	return step
}

// isOwnTarget reports whether an argument of make names a target of the project's own, which may print anything.
func isOwnTarget(arg string) bool {
	isName := arg != "" && unicode.IsLetter(rune(arg[0])) && !strings.ContainsAny(arg, "=/")
	return isName && !slices.Contains(usualTargets, arg)
}

// isQueryTask goes by the last part of a task's name. The others may name a module.
func isQueryTask(task string) bool {
	last := task[strings.LastIndexAny(task, ":.")+1:]
	return slices.Contains(queryTasks, last) || slices.Contains(queryWords, last) || strings.HasPrefix(last, "display-")
}

func isDryRun(name string, args []string) bool {
	letter, known := dryRunLetters[name]
	return known && slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, letter)
	})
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
