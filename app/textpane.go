package app

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/text/brief"
)

const (
	// Each line is drawn as one texture, whose width is limited.
	maxDrawnLine  = 240
	maxPickedLine = 600
)

// A textPane shows a text of any length, since it draws only the lines in view.
// Picking a line shows the part of it that does not fit.
type textPane struct {
	object                fyne.CanvasObject
	title, count, message *widget.Label
	picked                *widget.Label
	list                  *widget.List
	lines                 []string
	omitted               []bool
}

func newTextPane() *textPane {
	p := &textPane{title: strong(""), count: clipped(caption("")), message: note(""), picked: note("")}
	p.count.Alignment = fyne.TextAlignTrailing
	p.picked.TextStyle.Monospace, p.picked.SizeName, p.picked.Wrapping, p.picked.Hidden = true, sizeCode, fyne.TextWrapBreak, true
	p.list = widget.NewList(func() int { return len(p.lines) }, newLineRow, p.fillRow)
	p.list.HideSeparators = true
	rows := container.NewThemeOverride(p.list, denseTheme{newTheme()})
	body := container.NewBorder(container.NewBorder(nil, nil, p.title, nil, p.count), p.picked, nil, nil, container.NewStack(rows, p.message))
	p.list.OnSelected = func(n widget.ListItemID) {
		p.picked.SetText(printable(p.lines[n], maxPickedLine))
		p.picked.Show()
		body.Refresh()
	}
	p.object = card(body)
	return p
}

// A denseTheme leaves no room between a list's rows.
type denseTheme struct{ fyne.Theme }

func (t denseTheme) Size(name fyne.ThemeSizeName) float32 {
	if name == theme.SizeNamePadding {
		return 0
	}
	return t.Theme.Size(name)
}

func newLineRow() fyne.CanvasObject {
	const gutter, height = 46, 18
	code := func(alignment fyne.TextAlign) *canvas.Text {
		return &canvas.Text{TextStyle: fyne.TextStyle{Monospace: true}, TextSize: sizes[sizeCode], Alignment: alignment}
	}
	mark, number, text := &canvas.Rectangle{}, code(fyne.TextAlignTrailing), code(fyne.TextAlignLeading)
	return container.New(placement{fyne.NewSize(200, height), func(size fyne.Size) {
		put(mark, 0, 0, size.Width, size.Height)
		put(number, 0, 0, gutter, size.Height)
		put(text, gutter+6, 0, size.Width-gutter-6, size.Height)
	}}, mark, number, text)
}

func (p *textPane) fillRow(n widget.ListItemID, row fyne.CanvasObject) {
	cells := row.(*fyne.Container).Objects
	mark, number, text := cells[0].(*canvas.Rectangle), cells[1].(*canvas.Text), cells[2].(*canvas.Text)
	mark.FillColor, mark.Hidden = theme.Color(colorOmitted), !p.omitted[n]
	number.Text, number.Color = strconv.Itoa(n+1)+" ", theme.Color(theme.ColorNamePlaceHolder)
	text.Text, text.Color = printable(p.lines[n], maxDrawnLine), theme.Color(theme.ColorNameForeground)
	if p.omitted[n] { // marked for those who cannot tell the colours apart
		number.Text, text.Color = strconv.Itoa(n+1)+"-", theme.Color(theme.ColorNameDisabled)
	}
	row.Refresh()
}

// show displays a text. Gaps are inclusive ranges of lines, from 1, to mark as left out.
func (p *textPane) show(title, text string, gaps [][2]int) {
	p.reset(title, "")
	p.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	p.omitted = make([]bool, len(p.lines))
	marked := 0
	for _, gap := range gaps {
		for n := max(gap[0], 1); n <= min(gap[1], len(p.lines)); n++ {
			if !p.omitted[n-1] {
				p.omitted[n-1] = true
				marked++
			}
		}
	}
	count := brief.Counted(len(p.lines), "line")
	if marked > 0 {
		count = fmt.Sprintf("%s; the %s shaded were left out", count, brief.Number(marked))
	}
	p.count.SetText(count)
	p.list.Refresh()
}

// explain displays why there is no text.
func (p *textPane) explain(title, message string) {
	p.reset(title, message)
	p.list.Refresh()
}

func (p *textPane) reset(title, message string) {
	p.list.UnselectAll()
	p.list.ScrollToTop()
	p.lines, p.omitted = nil, nil
	p.picked.Hide()
	p.title.SetText(title)
	p.count.SetText("")
	p.message.SetText(message)
	p.object.Refresh()
}

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0a-\x1f\x7f]`)

func printable(line string, limit int) string {
	line = terminalCodes.ReplaceAllString(line[:min(len(line), 8*limit)], "")
	if runes := []rune(strings.ReplaceAll(line, "\t", "    ")); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(line, "\t", "    "), "\ufffd")
}
