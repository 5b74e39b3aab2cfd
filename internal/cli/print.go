package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"everestagi.com/everest/internal/text/brief"
)

// Outputs, and the names of projects and models, come from anywhere. So this file makes all that it prints safe for a terminal,
// even through a pipe, which often ends at one.

// say writes a message for the user.
func (a *app) say(format string, values ...any) {
	fmt.Fprintf(a.stderr, "everest: %s\n", brief.Printable(fmt.Sprintf(format, values...)))
}

// printf lets no terminal code through but those of paint.
func (a *app) printf(format string, values ...any) {
	text := brief.Printable(fmt.Sprintf(format, values...))
	for printable, painted := range a.painted {
		text = strings.ReplaceAll(text, printable, painted)
	}
	fmt.Fprint(a.stdout, text)
}

// printData writes text for another program to read, which gets every byte. Only a terminal does not.
func (a *app) printData(text string) error {
	if isTerminal(a.stdout) {
		text = brief.Printable(text)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

// copyData is printData for a text that is too long to hold.
func (a *app) copyData(text io.Reader) error {
	if !isTerminal(a.stdout) {
		_, err := io.Copy(a.stdout, text)
		return err
	}
	for lines := bufio.NewReader(text); ; {
		line, readErr := lines.ReadString('\n')
		if err := a.printData(line); err != nil || readErr == io.EOF {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

// JSON may hold these control codes as they are, and some terminals obey them.
var highControls = regexp.MustCompile(`[\x7f-\x9f]`)

func (a *app) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escape := func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) }
	_, err := io.WriteString(a.stdout, highControls.ReplaceAllStringFunc(text.String(), escape))
	return err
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
	painted := "\x1b[" + string(s) + "m" + brief.Printable(text) + "\x1b[0m"
	a.painted[brief.Printable(painted)] = painted
	return painted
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
	fmt.Fprint(w, brief.Printable(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		fmt.Fprintln(w)
	}
}

func shortTime(t time.Time) string { return t.Local().Format("Jan 2 15:04") }
