package windows

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/status"
	"everestagi.com/everest/updater"
)

func (v *settingsView) general() fyne.CanvasObject {
	options := ui.Checks(
		v.option("Start at login", v.Installer.StartsAtLogin, func(on bool) error {
			return v.Installer.SetStartAtLogin(on, v.Programs.Desktop())
		}),
		v.option("Show notifications", func() bool { return v.settings.Desktop.Notifications }, v.stores("desktop.notifications")),
		v.option("Install updates automatically", func() bool { return updater.Automatic(v.Layout, v.settings) }, func(on bool) error {
			return updater.SetAutomatic(v.Layout, on)
		}))
	if runtime.GOOS == "darwin" {
		options.Add(v.option("Show a figure beside the icon", func() bool { return v.settings.Desktop.Figure }, v.stores("desktop.figure")))
	}
	retention := v.fields(
		&field{label: "Days to keep them", key: "store.retention_days"},
		&field{label: "Megabytes at most", key: "store.max_megabytes"})
	removal := ui.Beside(ui.Inset(4, 0, ui.Note("Your agents go back to working as they did before.")),
		v.button("Uninstall…", desktop.Opens(desktop.PageUninstall)))
	return container.NewVBox(v.about(), ui.Card(ui.Inset(2, 0, options)), v.display(),
		section("Originals", "Everest keeps the original of what it shortens, so that the agent can read it back.", retention),
		section("Remove Everest", "", removal))
}

func (v *settingsView) display() fyne.CanvasObject {
	themeNames := []string{"As the desktop", "Light", "Dark"}
	themes := choice(v, "desktop.theme", themeNames, config.Themes, func() string { return v.settings.Desktop.Theme })
	rows := ui.Stacked(0, labelled("Colours", themes))
	if runtime.GOOS != "darwin" {
		rows.Add(labelled("Size", choice(v, "desktop.scale", []string{"As the desktop", "100%", "150%", "200%", "300%"}, []float64{0, 1, 1.5, 2, 3},
			func() float64 { return v.settings.Desktop.Scale })))
	}
	return section("Windows", "", rows)
}

func (v *settingsView) agents() fyne.CanvasObject {
	checks := ui.Checks()
	for n, agent := range v.state.Agents {
		check := v.option(agent.Title, func() bool { return v.state.Agents[n].IsCovered() }, func(on bool) error {
			if v.state.Agents[n].IsHindered() {
				return errors.New(agent.Title + " is set up, but " + v.state.Agents[n].Obstacle)
			}
			v.Perform(desktop.Action{Verb: desktop.SwitchAgent, Agent: agent.Name, On: on})
			return nil // the tray reports a failure
		})
		standing := ui.Clipped(ui.Caption(""))
		v.followers = append(v.followers, func() {
			var problem error
			if v.state.Agents[n].IsHindered() {
				problem = errors.New("it starts without Everest; the tab Health and help says why")
			}
			ui.Report(standing, v.state.StandingOf(v.state.Agents[n]), problem)
		})
		checks.Add(container.NewBorder(nil, nil, ui.AtLeast(labelWidth, 0, check), nil, ui.Inset(1, 0, standing)))
	}
	setUp := ui.Beside(ui.Inset(4, 0, ui.Paragraph("Everest is not set up yet.")), v.button("Set up Everest…", desktop.Opens(desktop.PageWelcome)))
	const explanation = "Everest shortens the output of those that are ticked. One that it did not cover before needs a new terminal."
	isInstalled := func() bool { return v.state.Installed }
	return container.NewVBox(
		section("Agents", explanation, v.onlyWhen(isInstalled, checks), v.onlyWhen(func() bool { return !isInstalled() }, setUp)),
		v.onlyWhen(isInstalled, v.editors()))
}

func (v *settingsView) shortening() fyne.CanvasObject {
	var names, meanings []string
	for _, level := range config.Levels() {
		name, meaning := desktop.LevelWords(level)
		names = append(names, name)
		meanings = append(meanings, name+" "+meaning+".")
	}
	level := choice(v, "level", names, config.Levels(), func() config.Level { return v.settings.Level })
	levels := container.NewBorder(nil, nil, ui.Inset(0, 6, ui.Row(level)), nil, ui.Note(strings.Join(meanings, "\n")))
	exclusions := v.fields(
		&field{label: "Commands", key: config.ExcludedCommands, placeholder: "one a line, such as: pytest *"},
		&field{label: "Projects", key: config.ExcludedProjects, placeholder: "one folder a line, such as: ~/code/shop", check: fullPaths},
		&field{label: "Tools", key: config.ProtectedTools, placeholder: "one a line, such as: mcp__github__*"})
	return container.NewVBox(section("Level", "", levels),
		section("Never shorten", "The output of these always reaches the model unchanged.", exclusions), v.engine())
}

func (v *settingsView) engine() fyne.CanvasObject {
	privacy := v.live(ui.Paragraph(""), v.privacy)
	login := ui.NewButton("", func() { v.act(v.state.AccountLine().Action) })
	v.followers = append(v.followers, func() {
		label := "Log in…"
		if v.state.LoggedIn {
			label = "Log out"
		}
		if label != login.Text {
			login.SetText(label)
		}
	})
	fields := v.fields(
		&field{label: "Endpoint", key: "compressor.endpoint", placeholder: "none, for the built-in rules"},
		&field{label: "Model", key: "compressor.model", placeholder: remote.HostedModel + ", which only Everest's service has"},
		&field{label: "API key file", key: "compressor.api_key_file", placeholder: "none, or your login", check: fullPaths})
	return container.NewVBox(
		section("Account", "The built-in rules need none. A login adds a hosted model that can shorten more kinds of output.",
			ui.Beside(ui.Inset(4, 0, privacy), login)),
		section("A model of your own", "Any OpenAI-compatible address will do, such as Ollama's; name its model too. "+
			"Long outputs, their commands and your last message are sent to it.", fields))
}

func (v *settingsView) privacy() string {
	switch {
	case v.state.Has(status.BrokenSettings):
		return "Until the settings file is corrected, running agents keep the engine that they had."
	case len(v.state.Recipients) > 0:
		return "To be shortened, long outputs go to " + strings.Join(v.state.Recipients, " and ") + "."
	}
	return "No output leaves this machine to be shortened."
}

func (v *settingsView) proxy() fyne.CanvasObject {
	standing := v.option("Run the proxy", func() bool { return v.settings.Proxy.Standing }, v.stores("proxy.standing"))
	failure := ui.Note("")
	v.followers = append(v.followers, func() { ui.Report(failure, "", v.proxyFailure()) })
	addresses := ui.Stacked(-6, v.baseURL("OpenAI-compatible", "/v1"), v.baseURL("Anthropic or Gemini", ""),
		v.baseURL("ChatGPT login", proxy.CodexMount))
	listen := v.fields(&field{label: "Listen on", key: "proxy.listen"})
	upstreams := v.fields(
		&field{label: "OpenAI", key: "proxy.upstreams.openai"},
		&field{label: "ChatGPT login", key: "proxy.upstreams.chatgpt"},
		&field{label: "Anthropic", key: "proxy.upstreams.anthropic"},
		&field{label: "Google", key: "proxy.upstreams.google"},
		&field{label: "Outbound proxy", key: "proxy.outbound_proxy", placeholder: "none"},
		&field{label: "Extra CA files", key: "proxy.extra_ca_files", placeholder: "none; one PEM file a line", check: v.authorities})
	return container.NewVBox(
		section("For other clients", "Give a client one of these as its base URL. Agents in a terminal do not need this proxy.",
			standing, listen, v.onlyWhen(func() bool { return v.state.ProxyAddress != "" }, addresses),
			v.onlyWhen(func() bool { return v.proxyFailure() != nil }, failure)),
		section("Where requests go on to", "", upstreams))
}

func (v *settingsView) proxyFailure() error {
	for _, problem := range v.state.Problems {
		if problem.Cause == status.ProxyDown {
			return errors.New("it is not running: " + problem.Detail)
		}
	}
	return nil
}

func (v *settingsView) baseURL(client, path string) fyne.CanvasObject {
	address := func() string { return "http://" + v.state.ProxyAddress + path }
	button := v.copyButton("Copy", address)
	button.Importance = widget.LowImportance
	return container.NewBorder(nil, nil, ui.AtLeast(labelWidth, 0, widget.NewLabel(client)), button, v.live(ui.Clipped(widget.NewLabel("")), address))
}

// fullPaths refuses a relative path, since a window has no folder of its own for it to start from.
func fullPaths(lines []string) error {
	for _, line := range lines {
		if !filepath.IsAbs(line) && !strings.HasPrefix(line+"/", "~/") {
			return fmt.Errorf(`takes paths that start with "/" or "~/", not %q`, line)
		}
	}
	return nil
}

// authorities tries the files as the proxy would.
func (v *settingsView) authorities(files []string) error {
	if err := fullPaths(files); err != nil {
		return err
	}
	trial := service.Open(v.Layout)
	defer trial.Close()
	trial.Config.Proxy = config.Proxy{ExtraCAFiles: files}
	if err := trial.Transport().Check(); err != nil {
		return fmt.Errorf("cannot be used: %w", err)
	}
	return nil
}
