package ui

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"golang.org/x/image/font/gofont/gomono"
)

const (
	colorCard    fyne.ThemeColorName = "everestCard"
	colorRing    fyne.ThemeColorName = "everestRing"
	colorTrack   fyne.ThemeColorName = "everestTrack"
	colorOmitted fyne.ThemeColorName = "everestOmitted"

	sizeCode fyne.ThemeSizeName = "everestCode"
)

// Each pair is light, then dark. Secondary text uses the "disabled" colour, so that must stay legible.
var palette = map[fyne.ThemeColorName][2]uint32{
	theme.ColorNameBackground:          {0xffffffff, 0x1b1d22ff},
	theme.ColorNameForeground:          {0x1a1d24ff, 0xeceef2ff},
	theme.ColorNameDisabled:            {0x666d7aff, 0x9aa1aeff},
	theme.ColorNamePlaceHolder:         {0x858c99ff, 0x7d8491ff},
	theme.ColorNamePrimary:             {0x2563ebff, 0x3f7bf2ff},
	theme.ColorNameForegroundOnPrimary: {0xffffffff, 0xffffffff},
	theme.ColorNameButton:              {0xeceef2ff, 0x30343cff},
	theme.ColorNameInputBackground:     {0xf7f8faff, 0x24272eff},
	theme.ColorNameInputBorder:         {0xa4abb8ff, 0x666d7aff},
	theme.ColorNameSeparator:           {0xe4e7ecff, 0x30343cff},
	theme.ColorNameSelection:           {0x2563eb26, 0x3f7bf244},
	theme.ColorNameFocus:               {0x2563eb26, 0x3f7bf244},
	theme.ColorNameDisabledButton:      {0xf1f2f5ff, 0x272a31ff},
	theme.ColorNameMenuBackground:      {0xffffffff, 0x2b2f37ff},
	theme.ColorNameShadow:              {0x00000018, 0x00000055},
	theme.ColorNameSuccess:             {0x15803dff, 0x4ade80ff},
	theme.ColorNameWarning:             {0xb45309ff, 0xfbbf24ff},
	theme.ColorNameError:               {0xc62828ff, 0xf87171ff},
	colorCard:                          {0xf4f5f8ff, 0x24272eff},
	colorRing:                          {0x1d4ed8ff, 0x93b8ffff},
	colorTrack:                         {0xe1e4eaff, 0x373b45ff},
	colorOmitted:                       {0xfcebd0ff, 0x3d3322ff},
}

var sizes = map[fyne.ThemeSizeName]float32{
	theme.SizeNameText: 13, theme.SizeNameCaptionText: 11.5, theme.SizeNameSubHeadingText: 16, theme.SizeNameHeadingText: 22,
	theme.SizeNameInputRadius: 6, sizeCode: 11.5,
}

type everestTheme struct {
	fyne.Theme
	name string
}

// NewTheme gives Everest's colours, sizes and fonts. With a name other than "light" or "dark", Fyne chooses between those.
func NewTheme(name string) fyne.Theme { return everestTheme{theme.DefaultTheme(), name} }

func (t everestTheme) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	switch t.name {
	case "light":
		variant = theme.VariantLight
	case "dark":
		variant = theme.VariantDark
	}
	pair, ok := palette[name]
	if !ok {
		return t.Theme.Color(name, variant)
	}
	rgba := pair[0]
	if variant == theme.VariantDark {
		rgba = pair[1]
	}
	return color.NRGBA{R: uint8(rgba >> 24), G: uint8(rgba >> 16), B: uint8(rgba >> 8), A: uint8(rgba)}
}

// At small sizes Fyne clips the underscore of its own monospace font.
var codeFont = fyne.NewStaticResource("GoMono.ttf", gomono.TTF)

func (t everestTheme) Font(style fyne.TextStyle) fyne.Resource {
	if style.Monospace {
		return codeFont
	}
	return t.Theme.Font(style)
}

func (t everestTheme) Size(name fyne.ThemeSizeName) float32 {
	if size, ok := sizes[name]; ok {
		return size
	}
	return t.Theme.Size(name)
}
