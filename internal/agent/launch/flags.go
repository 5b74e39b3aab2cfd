package launch

import (
	"slices"
	"strings"
)

// A commandLine is an agent's arguments, told apart as far as Everest needs.
type commandLine struct {
	args         []string // without Everest's flags
	uncompressed bool
	operands     []string // before "--"
	flags        []flag
}

type flag struct {
	name, value string
	from, to    int // its words in args
}

// parseCommandLine reads flags that have their value after "=" or, if they are
// among valued, in the next word. It stops at a local command, whose arguments
// may be another program's.
func parseCommandLine(args, valued, local []string) commandLine {
	var line commandLine
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--" || slices.Contains(local, line.first()) && !IsBypassFlag(arg):
			line.args = append(line.args, args[i:]...)
			return line
		case IsBypassFlag(arg):
			line.uncompressed = true
		case len(arg) < 2 || arg[0] != '-':
			line.args, line.operands = append(line.args, arg), append(line.operands, arg)
		default:
			name, value, attached := strings.Cut(arg, "=")
			from := len(line.args)
			if line.args = append(line.args, arg); !attached && slices.Contains(valued, name) && i+1 < len(args) {
				i++
				value, line.args = args[i], append(line.args, args[i])
			}
			line.flags = append(line.flags, flag{name, value, from, len(line.args)})
		}
	}
	return line
}

func (c commandLine) first() string {
	if len(c.operands) == 0 {
		return ""
	}
	return c.operands[0]
}

// last gives the last flag with one of the names, or else one with no name.
func (c commandLine) last(names ...string) flag {
	for _, f := range slices.Backward(c.flags) {
		if slices.Contains(names, f.name) {
			return f
		}
	}
	return flag{}
}

func (c commandLine) has(names ...string) bool { return c.last(names...).name != "" }
