package app

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
)

const margin = 16

func heading(text string) *widget.Label {
	return &widget.Label{Text: text, TextStyle: fyne.TextStyle{Bold: true}, SizeName: theme.SizeNameSubHeadingText}
}

func strong(text string) *widget.Label {
	return &widget.Label{Text: text, TextStyle: fyne.TextStyle{Bold: true}}
}

func paragraph(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord}
}

func note(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord, Importance: widget.LowImportance}
}

func caption(text string) *widget.Label {
	return &widget.Label{Text: text, Importance: widget.LowImportance, SizeName: theme.SizeNameCaptionText}
}

func clipped(label *widget.Label) *widget.Label {
	label.Truncation = fyne.TextTruncateEllipsis
	return label
}

func primary(text string, action func()) *widget.Button {
	return &widget.Button{Text: text, OnTapped: action, Importance: widget.HighImportance}
}

// report shows how something went: the error, or else the text.
func report(label *widget.Label, text string, err error) {
	label.Importance = widget.LowImportance
	if err != nil {
		label.Importance = widget.DangerImportance
		text = desktop.Sentence(err.Error())
	}
	label.SetText(text)
}

// setChecked moves a check box without calling it back.
func setChecked(check *widget.Check, on bool) {
	check.Checked = on
	check.Refresh()
}

func inset(vertical, horizontal float32, content fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(vertical, vertical, horizontal, horizontal), content)
}

// tight stacks labels as lines of one text, without the room that each keeps round itself.
func tight(lines ...fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedVBoxLayout(-12), lines...)
}

func card(content fyne.CanvasObject) *fyne.Container {
	return inset(2, 2, container.NewStack(newFill(colorCard, 8), inset(4, 6, content)))
}

// page lays out a window: its body, and buttons at the bottom right.
func page(body fyne.CanvasObject, buttons ...fyne.CanvasObject) *fyne.Container {
	row := container.NewHBox(layout.NewSpacer())
	for _, button := range buttons {
		row.Add(container.NewStack(spacer(88, 0), button))
	}
	return inset(margin, margin, container.NewBorder(nil, row, nil, nil, body))
}

func spacer(width, height float32) fyne.CanvasObject {
	space := &canvas.Rectangle{}
	space.SetMinSize(fyne.NewSize(width, height))
	return space
}

func logo(size float32) fyne.CanvasObject {
	image := canvas.NewImageFromResource(fyne.NewStaticResource("everest.png", appfiles.AppIcon(128)))
	image.FillMode = canvas.ImageFillContain
	image.SetMinSize(fyne.NewSquareSize(size))
	return image
}

// A fill is a rectangle that follows the theme.
type fill struct {
	widget.BaseWidget
	color     fyne.ThemeColorName
	rectangle canvas.Rectangle
}

func newFill(color fyne.ThemeColorName, radius float32) *fill {
	f := &fill{color: color}
	f.rectangle.CornerRadius = radius
	f.ExtendBaseWidget(f)
	return f
}

func (f *fill) CreateRenderer() fyne.WidgetRenderer {
	renderer := fillRenderer{widget.NewSimpleRenderer(&f.rectangle), f}
	renderer.Refresh()
	return renderer
}

type fillRenderer struct {
	fyne.WidgetRenderer
	fill *fill
}

func (r fillRenderer) Refresh() {
	r.fill.rectangle.FillColor = theme.Color(r.fill.color)
	r.WidgetRenderer.Refresh()
}

// A placement is a layout made of a function.
type placement struct {
	min   fyne.Size
	place func(size fyne.Size)
}

func (p placement) MinSize([]fyne.CanvasObject) fyne.Size        { return p.min }
func (p placement) Layout(_ []fyne.CanvasObject, size fyne.Size) { p.place(size) }

func put(object fyne.CanvasObject, x, y, width, height float32) {
	object.Move(fyne.NewPos(x, y))
	object.Resize(fyne.NewSize(width, height))
}

// tell shows a message in a window of its own.
func (a *App) tell(title, text string) {
	if old := a.find(title); old != nil {
		old.Close()
	}
	a.open(title, 440, 190, func(w *window) fyne.CanvasObject {
		return page(tight(heading(title), paragraph(text)), primary("Close", w.Close))
	})
}
