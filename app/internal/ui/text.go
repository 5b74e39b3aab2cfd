// Package ui holds what Everest's windows are built from: the theme, labels, layouts, charts,
// and controls that the keyboard can work. It knows nothing of what the windows show.
package ui

import (
	"fmt"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/text/brief"
)

// Figure is a number that a page is about.
func Figure(text string) *widget.Label {
	return &widget.Label{Text: text, TextStyle: fyne.TextStyle{Bold: true}, SizeName: theme.SizeNameHeadingText}
}

// Heading is a page's title.
func Heading(text string) *widget.Label {
	return &widget.Label{Text: text, TextStyle: fyne.TextStyle{Bold: true}, SizeName: theme.SizeNameSubHeadingText}
}

// Strong is a section's title.
func Strong(text string) *widget.Label {
	return &widget.Label{Text: text, TextStyle: fyne.TextStyle{Bold: true}}
}

// Paragraph is text that wraps.
func Paragraph(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord}
}

// Note is a Paragraph in grey.
func Note(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord, Importance: widget.LowImportance}
}

// Caption is one small grey line.
func Caption(text string) *widget.Label {
	return &widget.Label{Text: text, Importance: widget.LowImportance, SizeName: theme.SizeNameCaptionText}
}

// Footnote is a Caption that wraps.
func Footnote(text string) *widget.Label {
	label := Caption(text)
	label.Wrapping = fyne.TextWrapWord
	return label
}

// Clipped makes a label end in an ellipsis where it does not fit.
func Clipped(label *widget.Label) *widget.Label {
	label.Truncation = fyne.TextTruncateEllipsis
	return label
}

// Trailing puts a label's text at its right edge.
func Trailing(label *widget.Label) *widget.Label {
	label.Alignment = fyne.TextAlignTrailing
	return label
}

// SetText spares the window a repaint if the label says so already.
func SetText(label *widget.Label, text string) {
	if label.Text != text {
		label.SetText(text)
	}
}

// Report shows in a Note how something went: the error, or else the text.
func Report(label *widget.Label, text string, err error) {
	importance := widget.LowImportance
	if err != nil {
		importance = widget.DangerImportance
		text = desktop.Sentence(err.Error())
	}
	if label.Text != text || label.Importance != importance {
		label.Importance = importance
		label.SetText(text)
	}
}

// Compact writes a count in a few characters, such as 12.4M.
func Compact(count int64) string {
	scaled := func(unit float64, suffix string) string {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(count)/unit), ".0") + suffix
	}
	switch {
	case count < 0:
		return "-" + Compact(-count)
	case count >= 999_950_000:
		return scaled(1e9, "B")
	case count >= 999_950:
		return scaled(1e6, "M")
	case count >= 10_000:
		return scaled(1e3, "k")
	}
	return brief.Number(count)
}
