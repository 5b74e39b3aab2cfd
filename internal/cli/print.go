package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
)

// say writes a message for the user.
func (a *app) say(format string, values ...any) {
	fmt.Fprintf(a.stderr, "everest: "+format+"\n", values...)
}

func (a *app) printf(format string, values ...any) { fmt.Fprintf(a.stdout, format, values...) }

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A style is the number of a terminal's colour or weight, as in ESC [ 1 m for bold.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func (a *app) paint(s style, text string) string {
	if !isTerminal(a.stdout) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// printTable aligns rows under the first. Each letter of align is 'l' or 'r'.
func (a *app) printTable(align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			width := widths[i]
			if align[i] == 'l' {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, cell)
		}
		text := strings.TrimRight(line.String(), " ")
		if n == 0 {
			text = a.paint(faint, text)
		}
		a.printf("%s\n", text)
	}
}

func printText(w io.Writer, text string) {
	fmt.Fprint(w, text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		fmt.Fprintln(w)
	}
}

func shortTime(t time.Time) string { return t.Local().Format("Jan 2 15:04") }
