package windows

import (
	"errors"
	"net/url"
	"os"
	"runtime"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/version"
)

var questions = [][2]string{
	{"What does Everest change?", "The output of tools, before the model first sees it. The agent can read whatever was left out " +
		"from a plain file. It also passes a few settings that spare requests."},
	{"The agent seems to miss something", "Find the output under Recent outputs. There you can have its command left alone, " +
		"or write a report. The Lossless level hides nothing at all."},
	{"Nothing is being saved", "Everest reaches only terminals that were opened after it was set up. The checks above cover the rest."},
}

var keys = [][2]string{
	{"Tab, Shift+Tab", "Go to the next control, or the one before"},
	{"Space", "Press a button, or tick a box"},
	{"Arrows, Page keys", "Move in a choice, a chart or a list, or scroll"},
	{"Return", "Press the blue button, unless another has the focus"},
	{"Escape, MOD+W", "Close the window"},
	{"Ctrl+Tab, MOD+1 to 5", "Go to another tab"},
	{"MOD+F", "Search the recent outputs"},
}

func (v *settingsView) help() fyne.CanvasObject {
	answers := ui.Stacked(-6)
	for _, question := range questions {
		answers.Add(ui.Tight(ui.Strong(question[0]), ui.Paragraph(question[1])))
	}
	modifier := "Ctrl"
	if runtime.GOOS == "darwin" {
		modifier = "Cmd"
	}
	table := ui.Tight()
	for _, key := range keys {
		table.Add(container.NewHBox(ui.AtLeast(labelWidth+20, 0, widget.NewLabel(strings.ReplaceAll(key[0], "MOD", modifier))),
			&widget.Label{Text: key[1], Importance: widget.LowImportance}))
	}
	return container.NewVBox(section("Questions", "", answers), section("The keyboard", "", table), v.files())
}

func (v *settingsView) about() fyne.CanvasObject {
	name := ui.Tight(ui.Strong("Everest"), ui.Caption("Version "+version.Number+", under the MIT licence"))
	return ui.Row(ui.Logo(44), name, layout.NewSpacer(), v.button("Check for updates…", desktop.Opens(desktop.PageUpdates)))
}

func (v *settingsView) files() fyne.CanvasObject {
	place := func(title, path string) fyne.CanvasObject {
		label := container.NewBorder(nil, nil, ui.AtLeast(labelWidth, 0, widget.NewLabel(title)), nil, ui.Clipped(ui.Note(v.Layout.Display(path))))
		return ui.Beside(ui.Inset(4, 0, label), v.openFileButton("Open", path))
	}
	places := ui.Stacked(0, place("Every setting", v.Layout.ConfigFile()), place("History and originals", v.Layout.State),
		place("Log", v.Layout.LogFile()), place("Programs", string(v.state.Programs)))
	return section("Files", "", places)
}

// openFileButton hands a file or a folder to the desktop.
func (v *settingsView) openFileButton(label, path string) *ui.Button {
	return ui.NewButton(label, func() {
		_, err := os.Stat(path)
		if errors.Is(err, os.ErrNotExist) {
			ui.Report(v.status, "Nothing has been written to "+v.Layout.Display(path)+" yet.", nil)
			return
		}
		ui.Report(v.status, "", v.toolkit.OpenURL(&url.URL{Scheme: "file", Path: path}))
	})
}
