package app

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/updater"
)

const (
	generalTab = iota
	engineTab
	proxyTab
	healthTab
)

func (a *App) showSettings(tab int) {
	w := a.open("Everest settings", 640, 520, func(w *window) fyne.CanvasObject {
		tabs := container.NewAppTabs()
		builders := []func(*window, config.Config) fyne.CanvasObject{a.generalSettings, a.engineSettings, a.proxySettings, a.health}
		for _, title := range []string{"General", "Engine", "Proxy", "Health"} {
			tabs.Append(container.NewTabItem(title, container.NewStack()))
		}
		// A tab reads config.toml each time it is picked, since a login or a text editor may have changed the file.
		tabs.OnSelected = func(item *container.TabItem) {
			settings, _ := config.Load(a.Layout.ConfigFile()) // saving, and the health tab, report a broken file
			w.onState = nil
			holder := item.Content.(*fyne.Container)
			holder.Objects = []fyne.CanvasObject{builders[tabs.SelectedIndex()](w, settings)}
			holder.Refresh()
		}
		tabs.OnSelected(tabs.Selected())
		return tabs
	})
	w.Content().(*container.AppTabs).SelectIndex(tab)
}

func (a *App) generalSettings(w *window, settings config.Config) fyne.CanvasObject {
	status := note("")
	option := func(text string, on bool, apply func(bool) error) *widget.Check {
		check := &widget.Check{Text: text, Checked: on}
		check.OnChanged = func(on bool) {
			err := apply(on)
			report(status, "", err)
			if err != nil {
				setChecked(check, !on)
			}
			a.monitor.Poke()
		}
		return check
	}
	atLogin := option("Start at login", a.Installer.StartsAtLogin(), func(on bool) error {
		return a.Installer.SetStartAtLogin(on, a.Programs.Desktop())
	})
	w.onState = func() { setChecked(atLogin, a.state.StartsAtLogin) }
	options := container.New(layout.NewCustomPaddedVBoxLayout(-6), atLogin,
		option("Show notifications", settings.Desktop.Notifications, func(on bool) error {
			return config.Set(a.Layout.ConfigFile(), config.Change{Key: "desktop.notifications", Value: on})
		}),
		option("Install updates automatically", updater.Automatic(a.Layout, settings), func(on bool) error {
			return updater.SetAutomatic(a.Layout, on)
		}))
	agents := agentChecks(a.Installer.Status().Agents, a.Installer.Wrap, status)
	body := container.NewVBox(strong("Everest"), card(options), spacer(0, 4),
		tight(strong("Agents"), note("These commands go through Everest in every new terminal.")), card(agents), status)
	footer := clipped(caption("Version " + version.Number + ". Every setting is in " + a.Layout.Display(a.Layout.ConfigFile()) + "."))
	return inset(margin, margin, container.NewBorder(nil, footer, nil, nil, container.NewVScroll(body)))
}

// A field is one text setting.
type field struct {
	label, key string
	entry      *widget.Entry
	saved      string
}

func newField(label, key, value, placeholder string) *field {
	entry := widget.NewEntry()
	entry.Text, entry.PlaceHolder = value, placeholder
	return &field{label, key, entry, value}
}

func (f *field) text() string { return strings.TrimSpace(f.entry.Text) }

func fieldRows(fields ...*field) *fyne.Container {
	form := container.New(layout.NewFormLayout())
	for _, f := range fields {
		form.Add(container.NewStack(spacer(128, 0), widget.NewLabel(f.label)))
		form.Add(f.entry)
	}
	return form
}

// save writes the fields that were edited. An empty one goes back to its default.
func (a *App) save(fields ...*field) error {
	var changes []config.Change
	for _, f := range fields {
		change := config.Change{Key: f.key, Value: f.text()}
		switch {
		case f.text() == f.saved:
			continue
		case f.text() == "":
			change.Value = nil
		case f.entry.MultiLine:
			change.Value = a.fileList(f.text())
		}
		changes = append(changes, change)
	}
	if err := config.Set(a.Layout.ConfigFile(), changes...); err != nil {
		for _, f := range fields {
			if problem, ok := strings.CutPrefix(err.Error(), f.key); ok {
				return errors.New(f.label + problem)
			}
		}
		return err
	}
	for _, f := range fields {
		f.saved = f.text()
	}
	a.monitor.Poke()
	return nil
}

func (a *App) fileList(text string) (files []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "~/") {
			files = append(files, a.Layout.Home+line[1:])
		} else if line != "" {
			files = append(files, line)
		}
	}
	return files
}

func (a *App) engineSettings(_ *window, settings config.Config) fyne.CanvasObject {
	const builtIn, remote = "Built in", "An endpoint"
	endpoint := newField("Endpoint", "compressor.endpoint", settings.Compressor.Endpoint, "https://example.com/v1")
	model := newField("Model", "compressor.model", settings.Compressor.Model, "the endpoint's default")
	keyFile := newField("API key file", "compressor.api_key_file", settings.Compressor.APIKeyFile, "none, or your login")
	form, meaning, status := fieldRows(endpoint, model, keyFile), note(""), note("")

	setEnabled := func(on bool) {
		for _, f := range []*field{endpoint, model, keyFile} {
			if on {
				f.entry.Enable()
			} else {
				f.entry.Disable()
			}
		}
	}
	choice := &widget.RadioGroup{Options: []string{builtIn, remote}, Required: true, Horizontal: true}
	choice.OnChanged = func(chosen string) {
		if chosen == builtIn {
			meaning.SetText("Rules that run on this machine. No output leaves it, except for your agent's own model.")
			setEnabled(false)
			return
		}
		meaning.SetText("A model at an OpenAI-compatible address. Long outputs, their commands and your last message are sent to it.")
		setEnabled(true)
	}
	choice.SetSelected(builtIn)
	if endpoint.saved != "" {
		choice.SetSelected(remote)
	}
	save := primary("Save", func() {
		if choice.Selected == builtIn {
			endpoint.entry.SetText("")
		} else if endpoint.text() == "" {
			report(status, "", errors.New("give the endpoint's address, or choose the built-in engine"))
			return
		}
		report(status, "Saved. Running agents follow from their next request.", a.save(endpoint, model, keyFile))
	})
	engines := card(container.New(layout.NewCustomPaddedVBoxLayout(-8), choice, meaning))
	return page(container.NewVBox(strong("What shortens the output"), engines, spacer(0, 4), form, status), save)
}

func (a *App) proxySettings(w *window, settings config.Config) fyne.CanvasObject {
	current, defaults := settings.Proxy, config.Default().Proxy
	listen := newField("Listen on", "proxy.listen", current.Listen, defaults.Listen)
	openAI := newField("OpenAI", "proxy.upstreams.openai", current.Upstreams.OpenAI, defaults.Upstreams.OpenAI)
	chatGPT := newField("ChatGPT login", "proxy.upstreams.chatgpt", current.Upstreams.ChatGPT, defaults.Upstreams.ChatGPT)
	anthropic := newField("Anthropic", "proxy.upstreams.anthropic", current.Upstreams.Anthropic, defaults.Upstreams.Anthropic)
	through := newField("Outbound proxy", "proxy.outbound_proxy", current.OutboundProxy, "none")
	authorities := newField("Extra CA files", "proxy.extra_ca_files", strings.Join(current.ExtraCAFiles, "\n"), "none; one PEM file a line")
	authorities.entry.MultiLine = true
	authorities.entry.SetMinRowsVisible(2)

	running, status := note(""), note("")
	w.onState = func() {
		var err error
		for _, problem := range a.state.Problems {
			if problem.Area == desktop.AreaProxy {
				err = fmt.Errorf("not running: %s", problem.Detail)
			}
		}
		report(running, "Point an editor's base URL at http://"+a.state.ProxyAddress+"/v1", err)
	}
	w.onState()
	save := primary("Save", func() {
		err := checkListen(listen.text())
		if err == nil {
			err = outbound.New(outbound.Settings{ExtraCAFiles: a.fileList(authorities.text())}).Check()
		}
		if err == nil {
			err = a.save(listen, openAI, chatGPT, anthropic, through, authorities)
		}
		report(status, "Saved. Open requests finish on the old settings.", err)
	})
	body := container.NewVBox(tight(strong("For editors and other clients"), running), fieldRows(listen),
		strong("Upstreams"), fieldRows(openAI, chatGPT, anthropic), strong("Network"), fieldRows(through, authorities))
	footer := container.NewBorder(nil, nil, nil, container.NewCenter(container.NewStack(spacer(88, 0), save)), status)
	return inset(margin, margin, container.NewBorder(nil, footer, nil, nil, container.NewVScroll(body)))
}

func checkListen(address string) error {
	host, port, _ := net.SplitHostPort(address)
	if number, _ := strconv.ParseUint(port, 10, 32); address != "" && (!outbound.IsLoopback(host) || number == 0 || number > 65535) {
		return fmt.Errorf("%q is %w", address, proxy.ErrNotLoopback)
	}
	return nil
}

func (a *App) health(w *window, _ config.Config) fyne.CanvasObject {
	rows, again := container.NewVBox(), widget.NewButton("Check again", nil)
	again.OnTapped = func() {
		again.Disable()
		rows.Objects = []fyne.CanvasObject{note("Checking…")}
		rows.Refresh()
		a.background(func(env *service.Env) func() {
			found := doctor.Run(w.ctx, env)
			return func() {
				rows.RemoveAll()
				for _, check := range found.Checks {
					rows.Add(checkRow(check))
				}
				again.Enable()
			}
		})
	}
	again.OnTapped()
	return page(container.NewVScroll(rows), again)
}

func checkRow(check doctor.Check) fyne.CanvasObject {
	var icon fyne.Resource = theme.NewSuccessThemedResource(theme.ConfirmIcon())
	switch check.Status {
	case doctor.Warning:
		icon = theme.NewWarningThemedResource(theme.WarningIcon())
	case doctor.Failure:
		icon = theme.NewErrorThemedResource(theme.ErrorIcon())
	}
	lines := tight(paragraph(check.Detail))
	if check.Remedy != "" {
		lines.Add(note(check.Remedy))
	}
	name := container.NewHBox(widget.NewIcon(icon), container.NewStack(spacer(88, 0), strong(check.Name)))
	return container.NewBorder(nil, nil, container.NewVBox(name), nil, lines)
}
