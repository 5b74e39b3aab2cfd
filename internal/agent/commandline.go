package agent

import (
	"regexp"
	"slices"
	"strings"
)

// A Syntax is as much of an agent's command line as Everest needs to tell flags from operands.
type Syntax struct {
	// ValuedFlags take the next word as their value, unless one is attached with "=".
	ValuedFlags []string
	// OptionallyValuedFlags take the next word unless it is a flag. ListFlags take all the words up to the next flag.
	OptionallyValuedFlags, ListFlags []string
	// GroupedSwitches are the letters for which "-cp" means "-c -p".
	GroupedSwitches string
	// JoinsShortValues is set if "-mgpt" means "-m gpt".
	JoinsShortValues bool
	// HelpFlags make the agent print something and end, as --help and --version do.
	HelpFlags []string
	// LocalCommands are the subcommands that call no model.
	LocalCommands []string
}

// A CommandLine is an agent's arguments, parsed.
type CommandLine struct {
	// Program is the path of the agent, where one has been chosen.
	Program  string
	Args     []string // all but Everest's own flags
	Operands []string // those before "--"
	Flags    []Flag
	// Bypass is set if the user asked for a run without Everest.
	Bypass bool
	// Local is set by a help flag or a local command.
	Local bool
}

// A Flag is one flag with its value, which for a list has spaces between the items. Its words are Args[From:To].
type Flag struct {
	Name, Value string
	From, To    int
}

// IsBypassFlag reports whether an argument asks for a run without Everest.
func IsBypassFlag(arg string) bool { return arg == "--uncompressed" || arg == "--no-compress" }

// Parse reads an agent's arguments. It stops at "--", and after a local command,
// whose arguments may be another program's, as in "codex sandbox".
func (s Syntax) Parse(args []string) CommandLine {
	var line CommandLine
	for len(args) > 0 {
		arg := args[0]
		words := 1
		switch {
		case IsBypassFlag(arg):
			line.Bypass = true
			args = args[1:]
			continue
		case arg == "--" || slices.Contains(s.LocalCommands, line.Operand(0)):
			words = len(args)
		case len(arg) < 2 || arg[0] != '-':
			line.Operands = append(line.Operands, arg)
		default:
			for len(arg) > 2 && strings.Contains(s.GroupedSwitches, arg[1:2]) {
				line.Flags = append(line.Flags, Flag{Name: arg[:2], From: len(line.Args), To: len(line.Args) + 1})
				arg = "-" + arg[2:]
			}
			name, value, attached := s.splitFlag(arg)
			if !attached {
				words += s.countValues(name, args[1:])
				value = strings.Join(args[1:words], " ")
			}
			line.Flags = append(line.Flags, Flag{Name: name, Value: value, From: len(line.Args), To: len(line.Args) + words})
		}
		line.Args = append(line.Args, args[:words]...)
		args = args[words:]
	}
	line.Local = line.Has(s.HelpFlags...) || slices.Contains(s.LocalCommands, line.Operand(0))
	return line
}

// countValues gives how many of the words after a flag belong to it.
func (s Syntax) countValues(name string, after []string) int {
	beforeNextFlag := slices.IndexFunc(after, func(word string) bool { return strings.HasPrefix(word, "-") })
	if beforeNextFlag < 0 {
		beforeNextFlag = len(after)
	}
	switch {
	case slices.Contains(s.ValuedFlags, name):
		return min(1, len(after))
	case slices.Contains(s.OptionallyValuedFlags, name):
		return min(1, beforeNextFlag)
	case slices.Contains(s.ListFlags, name):
		return beforeNextFlag
	}
	return 0
}

func (s Syntax) splitFlag(arg string) (name, value string, attached bool) {
	if s.JoinsShortValues && arg[1] != '-' {
		return arg[:2], strings.TrimPrefix(arg[2:], "="), len(arg) > 2
	}
	return strings.Cut(arg, "=")
}

// Operand gives the operand at an index, or "" if there are fewer.
func (c CommandLine) Operand(index int) string {
	if index >= len(c.Operands) {
		return ""
	}
	return c.Operands[index]
}

// Last gives the last flag that has one of the names.
func (c CommandLine) Last(names ...string) (flag Flag, found bool) {
	for _, flag := range slices.Backward(c.Flags) {
		if slices.Contains(names, flag.Name) {
			return flag, true
		}
	}
	return Flag{}, false
}

// Has reports whether there is a flag with one of the names.
func (c CommandLine) Has(names ...string) bool {
	_, found := c.Last(names...)
	return found
}

// Value gives the value of the last flag that has one of the names, or "".
func (c CommandLine) Value(names ...string) string {
	flag, _ := c.Last(names...)
	return flag.Value
}

var commandWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// LooksLikeCommand reports whether an operand may be a subcommand that a newer version of an agent has.
func LooksLikeCommand(operand string) bool { return commandWord.MatchString(operand) }
