package command

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	printers = []string{
		"cat", "nl", "head", "tail", "bat", "batcat", "less", "more", "tac", "xxd", "hexdump", "od", "pr", "fold", "expand", "zcat", "Get-Content",
	}
	reshapers = []string{"sed", "gsed", "awk", "gawk", "cut", "sort", "uniq", "tr", "column", "tee", "paste", "rev", "iconv", "dd"}
	searchers = []string{"rg", "grep", "egrep", "fgrep", "ggrep", "zgrep", "ag", "ack", "ugrep"}
	listers   = []string{"ls", "find", "fd", "tree", "du", "wc", "stat", "file", "eza"}
	silent    = []string{"cd", "export", "set", "unset", "true", ":", "test", "[", "mkdir", "touch", "exit", "read"}
	shells    = []string{"sh", "bash", "zsh", "dash"}
	// Launchers run a command that stands somewhere among their arguments.
	launchers = []string{
		"sudo", "env", "command", "exec", "nice", "nohup", "time", "timeout", "stdbuf", "xargs", "busybox", "ssh", "docker", "podman",
		"kubectl", "uv", "poetry", "direnv",
	}

	interpreter = regexp.MustCompile(`^(python[\d.]*|node|deno|bun|ruby|perl|php|lua|sh|bash|zsh)$`)
	opensAFile  = regexp.MustCompile(`\bopen\s*\(|read_text|readFile|readTextFile|File\.(read|foreach)|file_get_contents|getsource|fileinput`)
	parsesData  = regexp.MustCompile(`json\.load|JSON\.parse|csv\.`)
	lineRange   = regexp.MustCompile(`^\s*(\d+)(?:,(\+?)(\d+))?\s*p\s*$`)
)

func isInterpreter(word string) bool { return interpreter.MatchString(programName(word)) }

// program gives the steps of one simple command.
func (w walker) program(args []string, upstream []Step) []Step {
	if len(args) == 0 {
		return nil
	}
	name, args := programName(args[0]), args[1:]
	switch {
	case name == "sleep":
		w.script.Polls = true
		return nil
	case name == "watch":
		w.script.Polls = true
		if steps := w.launched(args, nil); steps != nil {
			return repeated(steps)
		}
		return []Step{{Kind: Run, Repeats: true}}
	case slices.Contains(silent, name):
		return nil
	case name == "echo" || name == "printf" || name == "pwd":
		return []Step{echoStep(args)}
	case slices.Contains(printers, name) || slices.Contains(reshapers, name):
		return printSteps(name, args, upstream)
	case slices.Contains(searchers, name):
		return searchSteps(name, args, upstream)
	case name == "git":
		return gitSteps(args)
	case name == "diff" || name == "gh" && slices.Contains(args, "diff"):
		return []Step{{Kind: Diff}}
	case name == "curl" || name == "wget" || name == "lynx" || name == "w3m":
		return []Step{{Kind: Fetch}}
	case name == "base64":
		return []Step{{Kind: Read}}
	case name == "find" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-exec") }):
		return append([]Step{{Kind: List}}, unbounded(w.launched(args, nil))...)
	case slices.Contains(listers, name):
		return []Step{{Kind: List}}
	case name == "xargs":
		// What follows gets its files from the pipe.
		if steps := w.launched(append(args, "$"), nil); steps != nil {
			return steps
		}
	case slices.Contains(launchers, name):
		if steps := w.launched(args, upstream); steps != nil {
			return steps
		}
	case isInterpreter(name):
		if steps := w.inlineProgram(name, args, upstream); steps != nil {
			return steps
		}
	}
	step := runStep(name, args)
	if slices.Contains(args, "watch") || slices.Contains(args, "--watch") {
		w.script.Polls = true
		step.Repeats = true
	}
	if upstream == nil {
		step.Stem = stemOf(name, args)
	}
	return []Step{step}
}

// launched finds a command that prints files among a launcher's arguments.
func (w walker) launched(args []string, upstream []Step) []Step {
	if w.nesting > maxNesting {
		return nil
	}
	inner := walker{script: w.script, nesting: w.nesting + 1}
	for i, arg := range args {
		name := programName(arg)
		if strings.Contains(arg, " ") && !strings.HasPrefix(arg, "-") {
			if steps := w.script.parseSteps(arg, inner.nesting); slices.ContainsFunc(steps, isRead) {
				return steps
			}
		} else if slices.Contains(slices.Concat(printers, reshapers, searchers, listers), name) || name == "git" || isInterpreter(name) {
			return inner.program(args[i:], upstream)
		}
	}
	return nil
}

func (w walker) inlineProgram(name string, args []string, upstream []Step) []Step {
	at := slices.IndexFunc(args, func(arg string) bool {
		return len(arg) > 1 && len(arg) < 6 && arg[0] == '-' && arg[1] != '-' && strings.ContainsAny(arg[len(arg)-1:], "cepr")
	})
	if at < 0 || at+1 == len(args) {
		return nil
	}
	code := args[at+1]
	switch {
	case slices.Contains(shells, name):
		if args[at] == "-e" {
			return nil
		}
		return w.script.parseSteps(code, w.nesting+1)
	case name == "perl" && strings.ContainsAny(args[at], "np"):
		return reshape(args[at+2:], upstream)
	case opensAFile.MatchString(code) && !parsesData.MatchString(code):
		return []Step{{Kind: Read}}
	}
	return nil
}

func echoStep(args []string) Step {
	text := strings.Join(args, " ")
	if strings.ContainsAny(text, "$*{") {
		return Step{Kind: Echo}
	}
	return Step{Kind: Echo, MaxLines: (1 + strings.Count(text, "\n") + strings.Count(text, `\n`)) * max(1, len(args))}
}

// printSteps handles programs that print their files or their input, in part or reshaped.
func printSteps(name string, args []string, upstream []Step) []Step {
	var files []string
	limit := 0
	numbers := name == "nl"
	// "head -500 | tail -100" takes a range from the middle too.
	choosesRange := name == "tail" && len(upstream) == 1 && upstream[0].Kind == Data && upstream[0].MaxLines > 0
	switch name {
	case "head", "tail":
		flags := split(args, "nc")
		files, limit = flags.operands, headLimit(flags)
		choosesRange = choosesRange || slices.ContainsFunc(flags.values["n"], func(count string) bool { return strings.HasPrefix(count, "+") })
	case "sed", "gsed", "awk", "gawk":
		flags := split(args, "efFv")
		programs := flags.values["e"]
		files = flags.operands
		if len(programs) == 0 && len(flags.values["f"]) == 0 && len(files) > 0 {
			programs, files = files[:1], files[1:]
		}
		if flags.has("i") {
			return []Step{{Kind: Run}}
		}
		if flags.has("n") {
			limit = sedLimit(programs)
		}
		choosesRange = flags.has("n") || strings.HasSuffix(name, "awk")
	case "tr", "tee":
	case "nl":
		files = split(args, "bwsvn").operands
	case "cat", "bat", "batcat":
		flags := split(args, "rl")
		files = flags.operands
		numbers = flags.has("n", "number")
	default:
		files = split(args, "dfkcst").operands
	}
	steps := reshape(files, upstream)
	if len(files) > 1 || slices.ContainsFunc(files, func(file string) bool { return strings.ContainsAny(file, "*?{[$") }) {
		limit = 0
	}
	if len(steps) == 1 && (limit > 0 || name != "nl" && name != "cat") {
		steps[0].MaxLines = limit
	}
	// The last lines of a log are still a log, but a range from its middle was chosen.
	choosesRange = choosesRange || limit > 0 && name != "head" && name != "tail"
	for i := range steps {
		steps[i].Numbered = steps[i].Numbered || numbers
		steps[i].Selects = steps[i].Selects || choosesRange || name == "sort" || name == "uniq"
	}
	return steps
}

func reshape(files []string, upstream []Step) []Step {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return file == "-" })
	switch {
	case len(files) > 0:
		return []Step{fileStep(files)}
	case len(upstream) > 0:
		return upstream
	}
	return []Step{{Kind: Echo}}
}

func headLimit(flags options) int {
	count := "10"
	if values := slices.Concat(flags.values["n"], flags.values["lines"]); len(values) > 0 {
		count = values[0]
	} else if flags.number != "" {
		count = flags.number
	} else if flags.has("c", "f", "F", "bytes", "lines") {
		return 0
	}
	limit, err := strconv.ParseUint(count, 10, 24) // "+5" and "-5" bound nothing
	if err != nil {
		return 0
	}
	return int(limit)
}

func sedLimit(programs []string) int {
	limit := 0
	for part := range strings.SplitSeq(strings.Join(programs, ";"), ";") {
		match := lineRange.FindStringSubmatch(part)
		if match == nil || len(part) > 16 {
			return 0
		}
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[3])
		if match[2] == "+" {
			last += first
		}
		limit += max(0, last-first) + 1
	}
	return limit
}

func searchSteps(name string, args []string, upstream []Step) []Step {
	valued := "efmABCd"
	if name == "rg" {
		valued += "gtTrMEj"
	}
	flags := split(args, valued, "glob", "iglob", "type", "sort", "regexp", "context", "max-count", "include", "exclude", "color", "max-depth")
	patterns, files := slices.Concat(flags.values["e"], flags.values["regexp"]), flags.operands
	if flags.has("files") {
		return []Step{{Kind: List}}
	}
	if len(patterns) == 0 && len(files) > 0 {
		patterns, files = files[:1], files[1:]
	}
	inverted := flags.has("v", "invert-match")
	everything := inverted || slices.ContainsFunc(patterns, func(p string) bool { return strings.Trim(p, "^$.*") == "" })
	if inverted {
		patterns = nil
	}
	switch {
	case flags.has("l", "c", "files-with-matches", "count"):
		return []Step{{Kind: List}}
	case len(files) == 0 && len(upstream) > 0:
		for i := range upstream {
			if !everything && upstream[i].Kind == Read {
				upstream[i].Kind = Search
			}
			upstream[i].Patterns = append(upstream[i].Patterns, patterns...)
			upstream[i].MaxLines = 0
			upstream[i].Selects = upstream[i].Selects || !everything
		}
		return upstream
	case len(files) > 0 && (everything || fileStep(files).Kind == Data):
		step := fileStep(files)
		step.Patterns = patterns
		step.Selects = step.Selects || !everything
		step.Numbered = flags.has("n", "line-number")
		return []Step{step}
	}
	return []Step{{Kind: Search, Files: files, Patterns: patterns}}
}

func gitSteps(args []string) []Step {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if args[0] == "-C" || args[0] == "-c" {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return []Step{{Kind: Run}}
	}
	operands := split(args[1:], "Ln").operands
	switch args[0] {
	case "show", "cat-file":
		var files []string
		for _, operand := range operands {
			if _, file, ok := strings.Cut(operand, ":"); ok {
				files = append(files, file)
			}
		}
		if len(files) > 0 || args[0] == "cat-file" {
			return []Step{fileStep(files)}
		}
		return []Step{{Kind: Diff, Stem: "git show"}}
	case "blame":
		return []Step{fileStep(operands)}
	case "diff", "log", "range-diff", "format-patch", "stash":
		return []Step{{Kind: Diff, Stem: "git " + args[0]}}
	case "grep":
		return searchSteps("grep", args[1:], nil)
	case "status", "ls-files", "ls-tree", "branch", "tag", "remote", "rev-parse", "worktree":
		return []Step{{Kind: List}}
	}
	return []Step{{Kind: Run}}
}
