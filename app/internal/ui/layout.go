package ui

import (
	"sync"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/host/appfiles"
)

// Margin is the room between a window's edge and its content.
const Margin = 16

// Inset leaves room round its content.
func Inset(vertical, horizontal float32, content fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedLayout(vertical, vertical, horizontal, horizontal), content)
}

// Stacked puts objects one below another. A negative gap takes away some of the room that each keeps round itself.
func Stacked(gap float32, objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedVBoxLayout(gap), objects...)
}

// Tight stacks labels as lines of one text.
func Tight(lines ...fyne.CanvasObject) *fyne.Container { return Stacked(-12, lines...) }

// Row puts controls side by side, each at its own height, with room for a focus ring between them.
func Row(objects ...fyne.CanvasObject) *fyne.Container {
	row := container.New(layout.NewCustomPaddedHBoxLayout(8))
	for _, object := range objects {
		if _, isSpacer := object.(layout.SpacerObject); !isSpacer {
			object = container.NewCenter(object)
		}
		row.Add(object)
	}
	return row
}

// Beside gives the body all the room that the controls at its right leave.
func Beside(body fyne.CanvasObject, controls ...fyne.CanvasObject) *fyne.Container {
	return container.NewBorder(nil, nil, nil, Inset(4, 4, Row(controls...)), body)
}

// Frame puts a header above a body and a footer below it; either may be nil. Unlike with Fyne's
// NewBorder, the Tab key goes through the three from top to bottom.
func Frame(header, body, footer fyne.CanvasObject) *fyne.Container {
	frame := container.New(layout.NewBorderLayout(header, footer, nil, nil))
	for _, part := range []fyne.CanvasObject{header, body, footer} {
		if part != nil {
			frame.Add(part)
		}
	}
	return frame
}

// Card sets its content on a rounded background.
func Card(content fyne.CanvasObject) *fyne.Container {
	return Inset(2, 2, container.NewStack(newFill(colorCard, 8), Inset(4, 6, content)))
}

// Page lays out a window: its body, and buttons at the bottom right.
func Page(body fyne.CanvasObject, buttons ...fyne.CanvasObject) *fyne.Container {
	return Inset(Margin, Margin, Frame(nil, body, Row(append([]fyne.CanvasObject{layout.NewSpacer()}, buttons...)...)))
}

// Scrolled lets content be taller than its place. The inset keeps focus rings from being cut off.
func Scrolled(content fyne.CanvasObject) *container.Scroll {
	return container.NewVScroll(Inset(4, 4, content))
}

// AtLeast gives an object a minimum size.
func AtLeast(width, height float32, object fyne.CanvasObject) *fyne.Container {
	return container.NewStack(Spacer(width, height), object)
}

// Spacer is empty room.
func Spacer(width, height float32) fyne.CanvasObject {
	space := &canvas.Rectangle{}
	space.SetMinSize(fyne.NewSize(width, height))
	return space
}

// Replace changes all that a container holds.
func Replace(holder *fyne.Container, objects ...fyne.CanvasObject) {
	holder.Objects = objects
	holder.Refresh()
}

// Icon is Everest's icon, drawn once.
var Icon = sync.OnceValue(func() fyne.Resource { return fyne.NewStaticResource("everest.png", appfiles.AppIcon(128)) })

// Logo shows the Icon.
func Logo(size float32) fyne.CanvasObject {
	image := canvas.NewImageFromResource(Icon())
	image.FillMode = canvas.ImageFillContain
	image.SetMinSize(fyne.NewSquareSize(size))
	return image
}

// Empty fills a place that has nothing to show, and says what to do about it.
func Empty(title, advice string, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	name, text := Heading(title), Note(advice)
	name.Alignment = fyne.TextAlignCenter
	text.Alignment = fyne.TextAlignCenter
	return container.NewVBox(layout.NewSpacer(), Logo(64), Tight(name, text), container.NewCenter(Row(buttons...)), layout.NewSpacer(), Spacer(0, 40))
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

// Highlight is the background of a row that is picked.
func Highlight() fyne.CanvasObject { return newFill(theme.ColorNameSelection, 4) }

// Placed lays objects out by a function, which calls Put for each.
func Placed(least fyne.Size, place func(size fyne.Size), objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(placement{least, place}, objects...)
}

type placement struct {
	least fyne.Size
	place func(size fyne.Size)
}

func (p placement) MinSize([]fyne.CanvasObject) fyne.Size        { return p.least }
func (p placement) Layout(_ []fyne.CanvasObject, size fyne.Size) { p.place(size) }

// Put moves and sizes an object.
func Put(object fyne.CanvasObject, x, y, width, height float32) {
	object.Move(fyne.NewPos(x, y))
	object.Resize(fyne.NewSize(width, height))
}
