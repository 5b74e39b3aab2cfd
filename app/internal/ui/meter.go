package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

const meterThickness = 6

// A Meter is a thin bar that is filled to some share. It never moves by itself, which would keep the window repainting.
type Meter struct {
	*fyne.Container
	share float64
	bar   *fill
}

// NewMeter takes a share from 0 to 1.
func NewMeter(share float64) *Meter {
	m := &Meter{bar: newFill(theme.ColorNamePrimary, meterThickness/2)}
	track := newFill(colorTrack, meterThickness/2)
	m.Container = Placed(fyne.NewSize(24, meterThickness), func(size fyne.Size) {
		top := (size.Height - meterThickness) / 2
		Put(track, 0, top, size.Width, meterThickness)
		Put(m.bar, 0, top, max(meterThickness, size.Width*float32(m.share)), meterThickness)
	}, track, m.bar)
	m.Fill(share)
	return m
}

// Fill moves the meter.
func (m *Meter) Fill(share float64) {
	m.share = min(share, 1)
	m.bar.Hidden = share <= 0
	m.Refresh()
}

// Warn colours the meter as a warning.
func (m *Meter) Warn() { m.bar.color = theme.ColorNameWarning }

// A Share is one row of a Breakdown.
type Share struct {
	Name   string
	Amount float64
	// Text says the amount.
	Text string
	// Open is optional. It makes the name a link.
	Open func()
}

// Breakdown draws shares as a table of meters, of which the largest is full.
func Breakdown(title, unit string, shares []Share) fyne.CanvasObject {
	const valueWidth, meterWidth = 68, 80
	var largest float64
	for _, share := range shares {
		largest = max(largest, share.Amount)
	}
	rows := Stacked(-10, container.NewHBox(Strong(title), layout.NewSpacer(), container.NewCenter(Caption(unit))))
	if len(shares) == 0 {
		rows.Add(Note("None in this time."))
	}
	for _, share := range shares {
		var name fyne.CanvasObject = Clipped(widget.NewLabel(share.Name))
		if share.Open != nil {
			name = newLink(share.Name, share.Open)
		}
		value, meter := Trailing(widget.NewLabel(share.Text)), NewMeter(0)
		if largest > 0 {
			meter.Fill(share.Amount / largest)
		}
		rows.Add(Placed(fyne.NewSize(220, name.MinSize().Height), func(size fyne.Size) {
			nameWidth := size.Width - meterWidth - valueWidth
			Put(name, 0, 0, nameWidth, size.Height)
			Put(meter.Container, nameWidth, 0, meterWidth, size.Height)
			Put(value, nameWidth+meterWidth, 0, valueWidth, size.Height)
		}, name, meter.Container, value))
	}
	return Card(rows)
}

// A link is for the pointer alone, so whatever it opens needs another way in for the keyboard.
type link struct {
	widget.Label
	open func()
}

func newLink(text string, open func()) *link {
	l := &link{open: open}
	l.Text, l.Importance, l.Truncation = text, widget.HighImportance, fyne.TextTruncateEllipsis
	l.ExtendBaseWidget(l)
	return l
}

func (l *link) Tapped(*fyne.PointEvent) { l.open() }

func (l *link) Cursor() desktop.Cursor { return desktop.PointerCursor }
