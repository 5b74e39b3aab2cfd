package outputs

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"
	"unicode"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/redact"
)

// ReportName is the usual name of the file with an output's report.
func (o Output) ReportName() string { return "everest-report-" + o.ID + ".txt" }

// WriteReport writes Report to a file that only the user can read. It sends nothing.
func (o Output) WriteReport(path, home string) error {
	return safefile.Edit(path, []byte(o.Report(home)), safefile.PrivateFile)
}

// Report writes up an output that Find gave, to be attached to a bug report. It masks what looks like a credential,
// and leaves out the project and the home folder's name. Masking goes by shape, so the user must still read it.
func (o Output) Report(home string) string {
	var text strings.Builder
	text.WriteString("Everest: a report of one tool result\n")
	text.WriteString("What looks like a credential has been masked. Read the file before you share it.\n\n")
	for _, field := range [][2]string{
		{"version", version.Number + " on " + runtime.GOOS + "/" + runtime.GOARCH},
		{"id", o.ID},
		{"when", o.Time.UTC().Format(time.RFC3339)},
		{"agent", cmp.Or(o.Agent, "none")},
		{"command", redact.Mask(o.Command)},
		{"kind", cmp.Or(o.Kind, "not known")},
		{"taken for", cmp.Or(o.Verdict, "not judged")},
		{"decision", redact.Mask(o.Explanation())},
		{"bytes", brief.Number(o.BytesBefore) + " before, " + brief.Number(o.BytesAfter) + " after"},
	} {
		fmt.Fprintf(&text, "%-9s %s\n", field[0], field[1])
	}
	needed := cmp.Or(redact.Mask(strings.TrimSpace(o.Needed)), "(Say here what the agent needed and did not get.)")
	fmt.Fprintf(&text, "\n=== what went wrong ===\n%s\n", needed)
	if o.Shortened {
		before := redact.Mask(o.Before)
		after := secretsIn(o.Before, before).Replace(redact.Mask(o.After))
		fmt.Fprintf(&text, "\n=== before ===\n%s\n", strings.TrimSuffix(cmp.Or(before, "(the original has expired)"), "\n"))
		fmt.Fprintf(&text, "\n=== after, as the model got it ===\n%s\n", strings.TrimSuffix(after, "\n"))
	} else {
		text.WriteString("\nThe model got all of it, so Everest kept no copy.\n")
	}
	if len(home) <= 1 {
		return text.String()
	}
	homeFolder := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(strings.ToValidUTF8(home, "")) + `([^\w.-]|$)`)
	return homeFolder.ReplaceAllString(text.String(), "~${1}")
}

// secretsIn masks the words that masking took out of the original. Shortening may have parted one from the label that gave it away.
func secretsIn(original, masked string) *strings.Replacer {
	const shortest = 6
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=:@,;&\`, r) }
	known := map[string]bool{}
	for word := range strings.FieldsFuncSeq(masked, isSeparator) {
		known[word] = true
	}
	var pairs []string
	for word := range strings.FieldsFuncSeq(original, isSeparator) {
		if !known[word] && len(word) >= shortest {
			known[word] = true
			pairs = append(pairs, word, "[masked]")
		}
	}
	return strings.NewReplacer(pairs...)
}
