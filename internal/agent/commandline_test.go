package agent

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	syntax := Syntax{
		ValuedFlags: []string{"-m", "--model"}, OptionallyValuedFlags: []string{"--resume"}, ListFlags: []string{"--dirs"},
		GroupedSwitches: "ch", JoinsShortValues: true, HelpFlags: []string{"-h"}, LocalCommands: []string{"sandbox"},
	}
	for _, c := range []struct {
		typed, args, operands, model string
		bypass, local                bool
	}{
		{typed: "-m a exec --model=b go", args: "-m a exec --model=b go", operands: "exec go", model: "b"},
		{typed: "-mgpt - --no-compress", args: "-mgpt -", operands: "-", model: "gpt", bypass: true},
		{typed: "-m --uncompressed", args: "-m --uncompressed", model: "--uncompressed"},
		{typed: "-m", args: "-m"},
		{typed: "--resume sandbox go", args: "--resume sandbox go", operands: "go"},
		{typed: "--resume -m a", args: "--resume -m a", model: "a"},
		{typed: "--dirs a sandbox --uncompressed go", args: "--dirs a sandbox go", operands: "go", bypass: true},
		{typed: "--dirs=a sandbox", args: "--dirs=a sandbox", operands: "sandbox", local: true},
		{typed: "-chm a go", args: "-chm a go", operands: "go", model: "a", local: true},
		{typed: "go -- -h --uncompressed", args: "go -- -h --uncompressed", operands: "go"},
		{typed: "exec -h", args: "exec -h", operands: "exec", local: true},
		{typed: "-m sandbox", args: "-m sandbox", model: "sandbox"},
		{typed: "sandbox --uncompressed ls --no-compress", args: "sandbox ls --no-compress", operands: "sandbox", bypass: true, local: true},
	} {
		line := syntax.Parse(strings.Fields(c.typed))
		got := c
		got.args = strings.Join(line.Args, " ")
		got.operands = strings.Join(line.Operands, " ")
		got.model = line.Value("-m", "--model")
		got.bypass = line.Bypass
		got.local = line.Local
		if got != c {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
}
