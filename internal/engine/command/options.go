package command

import (
	"slices"
	"strings"
)

// options are a program's arguments, sorted the way getopt would.
type options struct {
	values   map[string][]string // by flag name; a flag with no value has an empty list
	number   string              // from the form "-20"
	operands []string
}

func (o options) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, ok := o.values[name]
		return ok
	})
}

// split sorts args, given the short and long flags that take a value.
func split(args []string, shortValued string, longValued ...string) options {
	o := options{values: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		set := func(name, attached string, valued bool) {
			values := o.values[name]
			if attached != "" {
				values = append(values, attached)
			} else if valued && i+1 < len(args) {
				i++
				values = append(values, args[i])
			}
			o.values[name] = values
		}
		switch {
		case arg == "--":
			o.operands = append(o.operands, args[i+1:]...)
			return o
		case len(arg) < 2 || arg[0] != '-':
			o.operands = append(o.operands, arg)
		case arg[1] == '-':
			name, value, _ := strings.Cut(arg[2:], "=")
			set(name, value, slices.Contains(longValued, name))
		case arg[1]-'0' < 10:
			o.number = arg[1:]
		default:
			for at := 1; at < len(arg); at++ {
				if strings.IndexByte(shortValued, arg[at]) >= 0 {
					set(arg[at:at+1], arg[at+1:], true)
					break
				}
				set(arg[at:at+1], "", false)
			}
		}
	}
	return o
}
