package app

import (
	"fmt"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/state/savings"
)

const (
	fewestDays = 7
	mostDays   = 730 // a bar needs about a pixel
)

type day struct {
	date time.Time
	savings.Summary
}

// calendar gives every day from since to today, also those with no use. The zero time means the first day of use.
func calendar(used []savings.Summary, since, now time.Time) (days []day) {
	byName := map[string]savings.Summary{}
	for _, summary := range used {
		byName[summary.Name] = summary
	}
	first := since.Format(time.DateOnly)
	if since.IsZero() && len(used) > 0 {
		first = used[0].Name
	}
	// Days are counted in UTC, since a change of the clocks can skip a local midnight.
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	for back := mostDays - 1; back >= 0; back-- {
		date := today.AddDate(0, 0, -back)
		if name := date.Format(time.DateOnly); name >= first || back < fewestDays {
			days = append(days, day{date, byName[name]})
		}
	}
	return days
}

// A chart has a bar for each day, and names the one under the pointer.
type chart struct {
	widget.BaseWidget
	days    []day
	best    day
	readout *widget.Label
}

func newChart(used []savings.Summary, since time.Time) *chart {
	c := &chart{days: calendar(used, since, time.Now()), readout: caption("")}
	c.best = c.days[len(c.days)-1]
	for _, d := range c.days {
		if d.TokensSaved() > c.best.TokensSaved() {
			c.best = d
		}
	}
	c.readout.Alignment = fyne.TextAlignTrailing
	c.MouseOut()
	c.ExtendBaseWidget(c)
	return c
}

func (c *chart) CreateRenderer() fyne.WidgetRenderer {
	var high, low float32 = 1, 0
	bars := make([]fyne.CanvasObject, len(c.days))
	for n, d := range c.days {
		tokens, color := float32(d.TokensSaved()), theme.ColorNamePrimary
		high = max(high, tokens)
		low = min(low, tokens)
		if tokens < 0 {
			color = theme.ColorNameWarning
		} else if tokens == 0 {
			color = colorTrack
		}
		bars[n] = newFill(color, min(3, float32(90/len(c.days))))
	}
	plot := container.New(placement{fyne.NewSize(300, 60), func(size fyne.Size) {
		dayWidth := size.Width / float32(len(bars))
		scale := size.Height / (high - low)
		for n, bar := range bars {
			tokens := float32(c.days[n].TokensSaved())
			height := max(2, max(tokens, -tokens)*scale)
			top := high*scale - height
			if tokens < 0 {
				top = high * scale
			}
			put(bar, (float32(n)+0.12)*dayWidth, top, max(1, 0.76*dayWidth), height)
		}
	}}, bars...)
	dateOf := func(n int) fyne.CanvasObject { return caption(c.dateOf(c.days[n])) }
	header := container.NewBorder(nil, nil, strong("Tokens saved by day"), nil, c.readout)
	axis := container.NewHBox(dateOf(0), layout.NewSpacer(), dateOf(len(c.days)/2), layout.NewSpacer(), caption("Today"))
	return widget.NewSimpleRenderer(container.NewBorder(header, axis, nil, nil, inset(0, theme.InnerPadding(), plot)))
}

func (c *chart) dateOf(d day) string {
	if len(c.days) > 180 {
		return d.date.Format("Jan 2, 2006")
	}
	return d.date.Format("Jan 2")
}

func (c *chart) describe(d day) string {
	text := fmt.Sprintf("%s: %s tokens", c.dateOf(d), compact(d.TokensSaved()))
	if d.SavedUSD != nil {
		text += ", " + savings.Dollars(*d.SavedUSD)
	}
	return text
}

func (c *chart) MouseIn(event *desktop.MouseEvent) { c.MouseMoved(event) }

func (c *chart) MouseMoved(event *desktop.MouseEvent) {
	share := (event.Position.X - theme.InnerPadding()) / (c.Size().Width - 2*theme.InnerPadding())
	at := min(max(0, int(share*float32(len(c.days)))), len(c.days)-1)
	c.readout.SetText(c.describe(c.days[at]))
}

func (c *chart) MouseOut() { c.readout.SetText("Best day, " + c.describe(c.best)) }
