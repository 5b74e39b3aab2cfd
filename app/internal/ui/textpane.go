package ui

import (
	"image/color"
	"regexp"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
	"golang.org/x/text/width"

	"everestagi.com/everest/internal/text/brief"
)

const (
	gutterWidth  = 46
	rowHeight    = 17
	leastColumns = 20
)

// A TextPane shows a text of any length with its lines wrapped, since it draws only the rows in view.
type TextPane struct {
	*fyne.Container
	title, count, message *widget.Label
	copy                  *Button
	list                  *List

	text    string
	lines   []string
	omitted []bool
	columns int
	rows    []textRow
}

// A textRow is as much of a line as fits across the pane.
type textRow struct {
	line      int
	text      string
	continues bool // it is not its line's first
}

// NewTextPane makes an empty pane. It has a Copy button if it is given a clipboard.
func NewTextPane(clipboard fyne.Clipboard) *TextPane {
	p := &TextPane{title: Strong(""), count: Clipped(Trailing(Caption(""))), message: Note(""), columns: leastColumns}
	p.copy = Flat("Copy", func() { clipboard.SetContent(p.text) })
	p.copy.Icon = theme.ContentCopyIcon()
	header := container.NewBorder(nil, nil, p.title, nil, p.count)
	if clipboard != nil {
		header = container.NewBorder(nil, nil, p.title, p.copy, p.count)
	}
	p.list = NewList(func() int { return len(p.rows) }, newTextRow, p.fillRow)
	p.list.OnSelected = p.list.Unselect
	p.list.OnKey = p.scroll
	rows := container.NewThemeOverride(p.list, denseTheme{NewTheme("")})
	body := Placed(fyne.NewSize(200, 3*rowHeight), func(size fyne.Size) {
		p.fit(size.Width)
		rows.Resize(size)
		p.message.Resize(size)
	}, rows, p.message)
	p.Container = Card(Frame(header, body, nil))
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

func (p *TextPane) scroll(key fyne.KeyName) bool {
	view, content := p.list.Size().Height, float32(len(p.rows)*rowHeight)
	distance, scrolls := scrollDistance(key, view, content)
	if scrolls {
		p.list.ScrollToOffset(min(p.list.GetScrollOffset()+distance, content-view))
	}
	return scrolls
}

func (p *TextPane) fit(paneWidth float32) {
	const sample, scrollBar = "0123456789", 16
	letter := fyne.MeasureText(sample, sizes[sizeCode], fyne.TextStyle{Monospace: true}).Width / float32(len(sample))
	if columns := max(leastColumns, int((paneWidth-gutterWidth-scrollBar)/letter)); columns != p.columns {
		p.columns = columns
		p.wrap()
	}
}

func (p *TextPane) wrap() {
	p.rows = nil
	for n, line := range p.lines {
		for piece, text := range wrapped(line, p.columns) {
			p.rows = append(p.rows, textRow{line: n, text: text, continues: piece > 0})
		}
	}
	p.list.Refresh()
}

// wrapped cuts a line into pieces of at most so many columns. An East Asian letter or an emoji takes two.
func wrapped(line string, columns int) (pieces []string) {
	start, used := 0, 0
	for at, letter := range line {
		takes := 1
		if kind := width.LookupRune(letter).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			takes = 2
		}
		if used+takes > columns {
			pieces = append(pieces, line[start:at])
			start = at
			used = 0
		}
		used += takes
	}
	return append(pieces, line[start:])
}

func newTextRow() fyne.CanvasObject {
	code := func(alignment fyne.TextAlign) *canvas.Text {
		return &canvas.Text{TextStyle: fyne.TextStyle{Monospace: true}, TextSize: sizes[sizeCode], Alignment: alignment}
	}
	mark, number, text := &canvas.Rectangle{}, code(fyne.TextAlignTrailing), code(fyne.TextAlignLeading)
	return Placed(fyne.NewSize(200, rowHeight), func(size fyne.Size) {
		Put(mark, 0, 0, size.Width, size.Height)
		Put(number, 0, 0, gutterWidth-4, size.Height)
		Put(text, gutterWidth, 0, size.Width-gutterWidth, size.Height)
	}, mark, number, text)
}

func (p *TextPane) fillRow(n int, object fyne.CanvasObject) {
	row, cells := p.rows[n], object.(*fyne.Container).Objects
	mark, number, text := cells[0].(*canvas.Rectangle), cells[1].(*canvas.Text), cells[2].(*canvas.Text)
	mark.FillColor = theme.Color(colorOmitted)
	mark.Hidden = !p.omitted[row.line]
	number.Text = strconv.Itoa(row.line + 1)
	if row.continues {
		number.Text = ""
	}
	number.Color = theme.Color(theme.ColorNamePlaceHolder)
	text.Text = row.text
	text.Color = theme.Color(theme.ColorNameForeground)
	if p.omitted[row.line] {
		number.Text += "-" // for those who cannot tell the colours apart
		text.Color = theme.Color(theme.ColorNameDisabled)
	} else {
		number.Text += " "
	}
	object.Refresh()
}

// Display shows a text. Gaps are inclusive ranges of lines, from 1, to mark as left out.
func (p *TextPane) Display(title, text string, gaps [][2]int) {
	p.text = text
	p.lines = nil
	for line := range strings.Lines(text) {
		p.lines = append(p.lines, printable(line))
	}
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
		count += "; the " + brief.Number(marked) + " shaded were left out"
	}
	p.present(title, count, "")
}

// Explain says why there is no text.
func (p *TextPane) Explain(title, message string) {
	p.lines = nil
	p.present(title, "", message)
}

func (p *TextPane) present(title, count, message string) {
	p.title.SetText(title)
	p.count.SetText(count)
	p.message.SetText(message)
	p.copy.Hidden = p.lines == nil
	p.list.Hidden = p.lines == nil
	p.list.ScrollToTop()
	p.wrap()
	p.Refresh()
}

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0a-\x1f\x7f]`)

func printable(line string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(terminalCodes.ReplaceAllString(line, ""), "\t", "    "), "\ufffd")
}

// Color follows the app's theme, which the user may change.
func (denseTheme) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	return fyne.CurrentApp().Settings().Theme().Color(name, variant)
}
