package command

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// These only label or time a loop's rounds, so the round's number may be among their arguments.
var labellers = []string{"echo", "printf", "sleep", "test", "["}

// isPoll reports whether a command is a loop that sleeps, and asks the same each time.
// A loop that hands a program something new each time works through a list, and each of its rows is an answer.
func isPoll(command syntax.Command) bool {
	switch command.(type) {
	case *syntax.ForClause, *syntax.WhileClause:
	default:
		return false
	}
	sleeps := false
	changed := map[string]bool{}
	var given []*syntax.Word
	for node := range syntax.Preorder(command) {
		for _, name := range namesSetBy(node) {
			changed[name] = true
		}
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			name := programName(literal(call.Args[0]))
			sleeps = sleeps || name == "sleep"
			if !slices.Contains(labellers, name) {
				given = append(given, call.Args...)
			}
		}
	}
	return sleeps && !slices.ContainsFunc(given, func(word *syntax.Word) bool { return expandsAny(word, changed) })
}

func namesSetBy(node syntax.Node) []string {
	switch node := node.(type) {
	case *syntax.WordIter:
		return []string{node.Name.Value}
	case *syntax.Assign:
		if node.Name != nil {
			return []string{node.Name.Value}
		}
	case *syntax.UnaryArithm: // i++
		return wordOf(node.X)
	case *syntax.BinaryArithm: // i += 1; any other operand only makes the loop less likely a poll
		return wordOf(node.X)
	case *syntax.CallExpr:
		if len(node.Args) > 0 && literal(node.Args[0]) == "read" {
			return arguments(node)
		}
	}
	return nil
}

func wordOf(operand syntax.ArithmExpr) []string {
	if word, isWord := operand.(*syntax.Word); isWord {
		return []string{word.Lit()}
	}
	return nil
}

func expandsAny(word *syntax.Word, names map[string]bool) bool {
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.ArithmExp: // it names its variables without a dollar
			return true
		case *syntax.ParamExp:
			if node.Param != nil && names[node.Param.Value] {
				return true
			}
		}
	}
	return false
}

func repeated(steps []Step) []Step {
	for i := range steps {
		steps[i].Repeats = true
	}
	return steps
}
