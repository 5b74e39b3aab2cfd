package ui

import (
	"math"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Bar is one column of a Chart.
type Bar struct {
	Value int64
	// Label may be written below it, and Description is shown while it is pointed at.
	Label, Description string
}

// A Chart has an axis of values, and describes the bar under the pointer. Left and Right also go through the bars.
type Chart struct {
	widget.BaseWidget
	Title   string
	Bars    []Bar
	resting string
	pointed int // -1 for none

	heading, readout *widget.Label
	plot             *fyne.Container
	cursor           *fill
	ring             ring
}

const (
	axisWidth  = 52
	axisHeight = 20
	mostLabels = 7
)

// NewChart makes an empty chart.
func NewChart() *Chart {
	c := &Chart{pointed: -1, heading: Strong(""), readout: Clipped(Trailing(Caption(""))), cursor: newFill(theme.ColorNameSelection, 2)}
	c.plot = container.NewStack()
	c.ExtendBaseWidget(c)
	return c
}

// Plot replaces the bars, of which there must be one or more. The resting text is shown while none is pointed at.
func (c *Chart) Plot(title, resting string, bars []Bar) {
	c.Title = title
	c.Bars = bars
	c.resting = resting
	c.heading.SetText(title)
	lowest, ticks := axisOf(bars)
	var lines, values, columns, labels []fyne.CanvasObject
	for _, tick := range ticks {
		lines = append(lines, newFill(colorTrack, 0))
		values = append(values, Trailing(Caption(Compact(tick))))
	}
	labelEvery := (len(bars) + mostLabels - 1) / mostLabels
	for n, bar := range bars {
		color := theme.ColorNamePrimary
		if bar.Value < 0 {
			color = theme.ColorNameWarning
		}
		columns = append(columns, newFill(color, 2))
		if n%labelEvery == 0 {
			labels = append(labels, Caption(bar.Label))
		}
	}
	c.plot.Layout = placement{fyne.NewSize(300, 90), func(size fyne.Size) {
		low, high := float32(lowest), float32(ticks[len(ticks)-1])
		heightOf := func(value int64) float32 { return (size.Height - axisHeight) * (high - float32(value)) / (high - low) }
		for n, tick := range ticks {
			Put(lines[n], axisWidth, heightOf(tick), size.Width-axisWidth, 1)
			Put(values[n], 0, heightOf(tick)-values[n].MinSize().Height/2, axisWidth, values[n].MinSize().Height)
		}
		slot := (size.Width - axisWidth) / float32(len(bars))
		for n, bar := range bars {
			top, bottom := heightOf(max(bar.Value, 0)), heightOf(min(bar.Value, 0))
			Put(columns[n], axisWidth+(float32(n)+0.12)*slot, top, max(1, 0.76*slot), bottom-top)
		}
		for n, label := range labels {
			least := label.MinSize()
			centre := axisWidth + (float32(n*labelEvery)+0.5)*slot
			Put(label, min(centre-least.Width/2, size.Width-least.Width+theme.InnerPadding()), size.Height-axisHeight-4, least.Width, least.Height)
		}
		Put(c.cursor, axisWidth+float32(c.pointed)*slot, 0, slot, size.Height-axisHeight)
	}}
	c.plot.Objects = slices.Concat(lines, []fyne.CanvasObject{c.cursor}, columns, values, labels)
	c.point(min(c.pointed, len(bars)-1))
}

// axisOf gives the axis's low end, and round values from there up past the highest bar.
// The low end is not rounded, or one day's small loss would take a third of the chart.
func axisOf(bars []Bar) (low int64, ticks []int64) {
	const mostSteps = 4
	high := int64(1)
	for _, bar := range bars {
		low = min(low, bar.Value)
		high = max(high, bar.Value)
	}
	rough := max(1, float64(high-low)/mostSteps)
	power := math.Pow10(int(math.Log10(rough)))
	step := int64(10 * power)
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*power >= rough {
			step = int64(multiple * power)
		}
	}
	for tick := low / step * step; tick < high+step; tick += step {
		ticks = append(ticks, tick)
	}
	return low, ticks
}

func (c *Chart) point(n int) {
	c.pointed = n
	c.cursor.Hidden = n < 0
	text := c.resting
	if n >= 0 {
		text = c.Bars[n].Description
	}
	c.readout.SetText(text)
	c.plot.Refresh()
}

// CreateRenderer implements fyne.Widget.
func (c *Chart) CreateRenderer() fyne.WidgetRenderer {
	header := container.NewBorder(nil, nil, c.heading, nil, c.readout)
	plot := container.New(layout.NewCustomPaddedLayout(4, 0, 0, theme.InnerPadding()), c.plot)
	return c.ring.around(widget.NewSimpleRenderer(Frame(header, plot, nil)))
}

// MouseIn implements desktop.Hoverable.
func (c *Chart) MouseIn(event *desktop.MouseEvent) { c.MouseMoved(event) }

// MouseMoved implements desktop.Hoverable.
func (c *Chart) MouseMoved(event *desktop.MouseEvent) {
	share := (event.Position.X - axisWidth) / (c.plot.Size().Width - axisWidth)
	if n := min(max(0, int(share*float32(len(c.Bars)))), len(c.Bars)-1); n != c.pointed {
		c.point(n)
	}
}

// MouseOut implements desktop.Hoverable.
func (c *Chart) MouseOut() { c.point(-1) }

// FocusGained implements fyne.Focusable.
func (c *Chart) FocusGained() {
	c.point(len(c.Bars) - 1)
	c.ring.light(c, true)
}

// FocusLost implements fyne.Focusable.
func (c *Chart) FocusLost() {
	c.point(-1)
	c.ring.light(c, false)
}

// TypedRune implements fyne.Focusable.
func (c *Chart) TypedRune(rune) {}

// TypedKey implements fyne.Focusable.
func (c *Chart) TypedKey(event *fyne.KeyEvent) {
	switch event.Name {
	case fyne.KeyLeft:
		c.point(max(0, c.pointed-1))
	case fyne.KeyRight:
		c.point(min(len(c.Bars)-1, c.pointed+1))
	default:
		passOn(c, event)
	}
}
