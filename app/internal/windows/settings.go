package windows

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/state/config"
)

var settingsTabs = []tab{
	{desktop.PageSettings, "General"}, {desktop.PageAgents, "Agents"}, {desktop.PageShortening, "Shortening"},
	{desktop.PageProxy, "Proxy"}, {desktop.PageHealth, "Health and help"},
}

// A settingsView is the settings window. A switch acts at once. What is typed is saved by Save, by Return, and by closing the window.
type settingsView struct {
	*Set
	window   *window
	tabs     *ui.Tabs
	settings config.Config
	form     *form
	// followers bring a control up to date with the state and the settings.
	followers []func()
	// checkAgain is set once the Health tab has been built.
	checkAgain func()

	status        *widget.Label
	discard, save *ui.Button
	footer        *fyne.Container
}

func (s *Set) showSettings(n int) {
	w := s.open("Everest settings", 760, tallest, func(w *window) fyne.CanvasObject {
		v := &settingsView{Set: s, window: w, status: ui.Note("")}
		v.form = &form{file: s.Layout.ConfigFile(), edited: v.offerToSave}
		v.discard = ui.NewButton("Discard", func() {
			v.form.discard()
			ui.Report(v.status, "", nil)
		})
		v.save = ui.Primary("Save", func() { v.commit() })
		v.footer = ui.Inset(6, ui.Margin, ui.Beside(ui.Inset(4, 0, v.status), v.discard, v.save))

		builders := []func() fyne.CanvasObject{v.general, v.agents, v.shortening, v.proxy, v.health}
		pages := make([]fyne.CanvasObject, len(builders))
		v.tabs = ui.NewTabs(w, titlesOf(settingsTabs), func(n int) fyne.CanvasObject {
			if pages[n] == nil {
				pages[n] = ui.Inset(0, ui.Margin-4, ui.Scrolled(builders[n]()))
			}
			v.follow()
			return pages[n]
		}, v.footer)
		w.onState = v.follow
		w.mayClose = v.commit
		v.follow()
		v.tabs.Select(n)
		return v.tabs
	})
	w.Content().(*ui.Tabs).Select(n)
}

func (v *settingsView) follow() {
	// A broken file gives the defaults, which must not replace what is shown. Saving, and the Health tab, report it.
	if settings, err := config.Load(v.Layout.ConfigFile()); err == nil || v.settings.Level == "" {
		v.settings = settings
	}
	v.form.follow(v.settings)
	for _, follow := range v.followers {
		follow()
	}
	v.offerToSave()
}

func (v *settingsView) offerToSave() {
	isEdited := v.form.isEdited()
	if isEdited == v.save.Visible() {
		return
	}
	if focused := v.window.Canvas().Focused(); focused == v.save || focused == v.discard {
		v.window.Canvas().Unfocus()
	}
	if isEdited {
		ui.Report(v.status, "", nil)
	}
	v.save.Hidden = !isEdited
	v.discard.Hidden = !isEdited
	v.footer.Refresh()
}

// commit saves the edits. If one is refused, it turns to that field and reports false.
func (v *settingsView) commit() bool {
	if !v.form.isEdited() {
		return true
	}
	refused, err := v.form.save()
	v.offerToSave()
	if refused != nil {
		v.tabs.Select(refused.tab)
		v.window.Canvas().Focus(refused.entry)
	}
	ui.Report(v.status, "Saved. Running agents follow from their next request.", err)
	return refused == nil
}

// fields adds to the tab that is being built.
func (v *settingsView) fields(fields ...*field) fyne.CanvasObject {
	return v.form.add(v.tabs.Selected(), v.settings, fields...)
}

// option makes a check box that shows what isOn says.
func (v *settingsView) option(text string, isOn func() bool, apply func(on bool) error) *ui.Check {
	check := ui.NewCheck(text, false, nil)
	check.OnChanged = func(on bool) {
		err := apply(on)
		ui.Report(v.status, "", err)
		if err != nil {
			check.Mark(!on)
		}
	}
	v.followers = append(v.followers, func() { check.Mark(isOn()) })
	return check
}

// choice makes a row of options, each of which stores a value of one setting.
func choice[T comparable](v *settingsView, key string, names []string, values []T, current func() T) *ui.Choice {
	options := ui.NewChoice(names, -1, func(n int) {
		ui.Report(v.status, "", config.Set(v.Layout.ConfigFile(), config.Change{Key: key, Value: values[n]}))
		v.follow()
	})
	v.followers = append(v.followers, func() { options.Mark(slices.Index(values, current())) })
	return options
}

// labelled puts a name before a control.
func labelled(name string, control fyne.CanvasObject) fyne.CanvasObject {
	return container.NewHBox(ui.AtLeast(labelWidth, 0, widget.NewLabel(name)), ui.Inset(2, 4, ui.Row(control)))
}

// stores gives the apply function of an option that is one setting.
func (v *settingsView) stores(key string) func(bool) error {
	return func(on bool) error { return config.Set(v.Layout.ConfigFile(), config.Change{Key: key, Value: on}) }
}

// live makes a label show what a function says.
func (v *settingsView) live(label *widget.Label, text func() string) *widget.Label {
	v.followers = append(v.followers, func() { ui.SetText(label, text()) })
	return label
}

// onlyWhen shows an object while a condition holds.
func (v *settingsView) onlyWhen(holds func() bool, object fyne.CanvasObject) fyne.CanvasObject {
	v.followers = append(v.followers, func() {
		if holds() == object.Visible() {
			return
		}
		if holds() {
			object.Show()
		} else {
			object.Hide()
		}
		v.tabs.Refresh()
	})
	return object
}

// section is a titled part of a tab. Its explanation may be empty.
func section(title, explanation string, content ...fyne.CanvasObject) fyne.CanvasObject {
	header := ui.Tight(ui.Strong(title))
	if explanation != "" {
		header.Add(ui.Note(explanation))
	}
	return ui.Stacked(-2, header, ui.Card(ui.Inset(2, 0, container.NewVBox(content...))))
}
