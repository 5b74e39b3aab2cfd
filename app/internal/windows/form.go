package windows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/state/config"
)

const labelWidth = 150

// A field is one setting that is typed. A list has one member a line. An empty field goes back to the default.
type field struct {
	label, key string
	// placeholder is for a setting whose default is empty.
	placeholder string
	// check, if set, refuses more than the settings file does.
	check func(lines []string) error

	tab     int
	entry   *ui.Entry
	setting config.Setting
	saved   string
}

func (f *field) text() string { return strings.TrimSpace(f.entry.Text) }

func (f *field) isEdited() bool { return f.text() != f.saved }

func (f *field) read(settings config.Config) {
	f.setting, _ = settings.Setting(f.key) // the keys are constants
	f.saved = strings.Join(f.setting.Lines(), "\n")
}

func (f *field) write(file string) error {
	lines := linesOf(f.text())
	if len(lines) == 0 {
		return config.Set(file, config.Change{Key: f.key})
	}
	if f.check != nil {
		if err := f.check(lines); err != nil {
			return fmt.Errorf("%s %w", f.key, err)
		}
	}
	change, err := f.setting.Parse(lines...)
	if err != nil {
		return err
	}
	return config.Set(file, change)
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

// A form holds the fields of all the tabs, so that an edit outlasts a change of tab, and of the file.
type form struct {
	file   string
	fields []*field
	// edited is called at each keystroke.
	edited func()
}

// add takes in the fields of a tab, and lays them out.
func (f *form) add(tab int, settings config.Config, fields ...*field) *fyne.Container {
	rows := container.New(layout.NewFormLayout())
	for _, added := range fields {
		added.tab = tab
		added.read(config.Default())
		added.entry = ui.NewEntry(cmp.Or(added.placeholder, added.saved))
		added.read(settings)
		added.entry.Text = added.saved
		added.entry.OnChanged = func(string) { f.edited() }
		if added.setting.IsList() {
			added.entry.MultiLine = true
			added.entry.SetMinRowsVisible(3)
		}
		f.fields = append(f.fields, added)
		rows.Add(container.NewVBox(ui.AtLeast(labelWidth, 0, widget.NewLabel(added.label))))
		rows.Add(added.entry)
	}
	return rows
}

func (f *form) isEdited() bool { return slices.ContainsFunc(f.fields, (*field).isEdited) }

// follow shows settings that have changed on disk, but not over an edit.
func (f *form) follow(settings config.Config) {
	for _, field := range f.fields {
		wasEdited := field.isEdited()
		field.read(settings)
		if !wasEdited && field.isEdited() {
			field.entry.SetText(field.saved)
		}
	}
}

func (f *form) discard() {
	for _, field := range f.fields {
		field.entry.SetText(field.saved)
	}
}

// save writes every edit that is valid. It gives the first field that is not, with the cause.
func (f *form) save() (refused *field, err error) {
	for _, field := range f.fields {
		if !field.isEdited() {
			continue
		}
		problem := field.write(f.file)
		if problem == nil {
			field.saved = field.text()
		} else if refused == nil {
			refused = field
			err = errors.New(strings.Replace(problem.Error(), field.key, "“"+field.label+"”", 1))
		}
	}
	return refused, err
}
