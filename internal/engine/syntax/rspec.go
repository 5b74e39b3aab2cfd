package syntax

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var rspecSummary = regexp.MustCompile(`^(\d+) examples?, \d+ failures?`)

// RSpecList finds the lines of RSpec's documentation format: its groups and its examples. They are free text with no mark of their own,
// so they count only if the examples among them are exactly as many as the summary says. text gives one of count lines.
func RSpecList(count int, text func(index int) string) (list []int) {
	const reach = 2000 // lines from the end, before the list of failed examples
	total := 0
	for i := count - 1; i >= max(0, count-reach) && total == 0; i-- {
		if line := text(i); line != "" && isDigit(line[0]) && strings.Contains(line, " example") {
			if match := rspecSummary.FindStringSubmatch(line); match != nil {
				total, _ = strconv.Atoi(match[1])
			}
		}
	}
	depth := func(i int) int {
		if i == count {
			return 0
		}
		return len(text(i)) - len(strings.TrimLeft(text(i), " "))
	}
	examples := 0
	for i := 0; i < count && total > 0; i++ {
		opensReport := func(start string) bool { return strings.HasPrefix(text(i), start) }
		if slices.ContainsFunc([]string{"Failures:", "Pending: ", "Top ", "Finished in "}, opensReport) && (i == 0 || text(i-1) == "") {
			break
		}
		isGroup := depth(i+1) > depth(i)
		if depth(i) > 0 || isGroup && (i == 0 || text(i-1) == "") {
			list = append(list, i)
		}
		if depth(i) > 0 && !isGroup {
			examples++
		}
	}
	if examples != total {
		return nil
	}
	return list
}
