package appfiles

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
)

// A Mood is what the tray's icon says. Each differs in shape as well as colour.
type Mood int

// The moods.
const (
	On Mood = iota
	Off
	Attention
	NotSetUp
)

func (m Mood) isIdle() bool { return m == Off || m == NotSetUp }

func (m Mood) hasBadge() bool { return m == Attention || m == NotSetUp }

// An Icon is all that the tray's icon shows.
type Icon struct {
	Mood  Mood
	Gauge Gauge
}

// A Gauge is a bar below the mountain. The zero Gauge is none.
type Gauge struct {
	isShown, warns bool
	// tenths is as fine as a panel's few pixels can show.
	tenths int
}

// GaugeAt gives one that is filled to some percent.
func GaugeAt(percent float64, warns bool) Gauge {
	return Gauge{isShown: true, warns: warns, tenths: min(10, int(percent/10))}
}

// over draws the gauge, for which it moves a shape up.
func (g Gauge) over(shape picture, filled, empty color.NRGBA) picture {
	if !g.isShown {
		return shape
	}
	const left, right, top, bottom, lift = 0.12, 0.88, 0.72, 0.88, 0.12
	return func(x, y float64) color.NRGBA {
		switch {
		case x < left || x > right || y < top || y > bottom:
			return shape(x, y+lift)
		case x < left+(right-left)*float64(g.tenths)/10:
			return filled
		}
		return empty
	}
}

// Blue is Everest's colour.
var Blue = color.NRGBA{0x25, 0x63, 0xeb, 0xff}

var (
	white = color.NRGBA{0xff, 0xff, 0xff, 0xff}
	black = color.NRGBA{A: 0xff}
	grey  = color.NRGBA{0x73, 0x79, 0x85, 0xff}
	navy  = color.NRGBA{0x11, 0x25, 0x55, 0xff}
	amber = color.NRGBA{0xf5, 0x9e, 0x0b, 0xff}
)

// A picture gives the colour at a point of the unit square.
type picture func(x, y float64) color.NRGBA

// AppIcon draws the application's icon as a PNG.
func AppIcon(size int) []byte {
	const margin = 0.08
	return render(size, 3, zoom(tile(Icon{}), 1-2*margin))
}

// TrayIcon draws a tile that stands out on light and dark panels. It is large and
// has hard edges, because the tray library garbles pixels that are partly clear.
func TrayIcon(icon Icon) []byte { return render(128, 1, tile(icon)) }

// TemplatePoints is the height of the macOS menu bar, and so the size that a TemplateIcon is meant for.
const TemplatePoints = 22

// TemplateIcon draws a black shape for the macOS menu bar, which colours it itself.
func TemplateIcon(icon Icon) []byte {
	size := 1.3
	if icon.Gauge.isShown {
		size = 1.1
	}
	faint := color.NRGBA{A: 0x50}
	shape := icon.Gauge.over(zoom(mountain(icon.Mood, black, color.NRGBA{}), size), black, faint)
	return render(2*TemplatePoints, 4, badged(shape, icon.Mood, black, 0.15))
}

func mountain(mood Mood, colour, ground color.NRGBA) picture {
	return func(x, y float64) color.NRGBA {
		if inMountain(x, y, mood.isIdle()) {
			return colour
		}
		return ground
	}
}

func tile(icon Icon) picture {
	const corner = 0.22
	ground, filled := Blue, white
	if icon.Mood.isIdle() {
		ground = grey
	}
	if icon.Gauge.warns {
		filled = amber
	}
	face := icon.Gauge.over(mountain(icon.Mood, white, ground), filled, navy)
	return badged(func(x, y float64) color.NRGBA {
		if math.Hypot(max(0, math.Abs(x-0.5)-0.5+corner), max(0, math.Abs(y-0.5)-0.5+corner)) > corner {
			return color.NRGBA{}
		}
		return face(x, y)
	}, icon.Mood, amber, 0.21)
}

func badged(under picture, mood Mood, badge color.NRGBA, radius float64) picture {
	return func(x, y float64) color.NRGBA {
		switch distance := math.Hypot(x-1+radius, y-radius); {
		case !mood.hasBadge() || distance > radius+0.06:
			return under(x, y)
		case distance > radius:
			return color.NRGBA{}
		}
		return badge
	}
}

// inMountain draws two peaks, the higher with a snow line; hollow leaves only their outline.
func inMountain(x, y float64, hollow bool) bool {
	const base, slope, line = 0.75, 1.65, 0.065
	depth := y - min(0.23+slope*math.Abs(x-0.44), 0.44+slope*math.Abs(x-0.69))
	if depth < 0 || y > base {
		return false
	}
	if hollow {
		return depth < line*math.Hypot(1, slope) || y > base-line
	}
	snowLine := 0.45 + 0.75*math.Abs(math.Mod(math.Abs(x-0.44)+0.065, 0.13)-0.065)
	return x > 0.615 || math.Abs(y-snowLine) > 0.026
}

func zoom(p picture, factor float64) picture {
	return func(x, y float64) color.NRGBA { return p(0.5+(x-0.5)/factor, 0.5+(y-0.5)/factor) }
}

// render averages samples×samples points for each pixel.
func render(size, samples int, p picture) []byte {
	canvas := image.NewRGBA(image.Rect(0, 0, size, size))
	points := samples * samples
	scale := float64(size * samples)
	for pixel := range size * size {
		var sum [4]uint32
		for point := range points {
			x := pixel%size*samples + point%samples
			y := pixel/size*samples + point/samples
			r, g, b, a := p((float64(x)+0.5)/scale, (float64(y)+0.5)/scale).RGBA()
			sum = [4]uint32{sum[0] + r, sum[1] + g, sum[2] + b, sum[3] + a}
		}
		for channel, total := range sum {
			canvas.Pix[4*pixel+channel] = uint8(total / uint32(points) >> 8)
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, canvas) // a buffer takes every write
	return encoded.Bytes()
}
