package windows

import (
	"cmp"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/auth"
)

// showLogin says what a login means before it contacts anyone. Closing the window cancels it.
func (s *Set) showLogin() {
	s.open("Log in to Everest", 520, 290, func(w *window) fyne.CanvasObject {
		env := service.Open(s.Layout)
		defer env.Close()
		status, start := ui.Note(""), ui.Primary("Open the browser", nil)
		start.OnTapped = func() {
			start.Disable()
			ui.Report(status, "Asking for a code…", nil)
			s.logIn(w, func(err error) {
				start.Enable()
				ui.Report(status, "", err)
			})
		}
		notice := account.LoginNotice(env, cmp.Or(env.Config.Compressor.Endpoint, account.HostedEndpoint))
		purpose := ui.Paragraph("Logging in is optional. It adds a model, on another server, that can shorten more kinds of output.")
		body := container.NewVBox(ui.Tight(ui.Heading("Log in"), purpose), ui.Tight(ui.Paragraph(desktop.Sentence(notice)), status))
		return ui.Page(body, ui.NewButton("Cancel", w.Close), start)
	})
}

func (s *Set) logIn(w *window, failed func(error)) {
	first := w.Content()
	s.background(w, func(env *service.Env) func() {
		notice, err := account.Login(w.ctx, env, "", func(prompt auth.Prompt) {
			s.whileOpen(w, func() { w.turnTo(s.codePage(w, prompt)) })
		})
		return func() {
			if err != nil {
				w.turnTo(first)
				failed(err)
				return
			}
			s.Perform(desktop.Action{Verb: desktop.Reread})
			text := desktop.Sentence(cmp.Or(notice, "the token is in your system's keyring"))
			body := ui.Tight(ui.Heading("You are logged in"), ui.Paragraph(text),
				ui.Note("Running agents use the new engine from their next request."))
			w.turnTo(ui.Page(body, ui.Primary("Done", w.Close)))
		}
	})
}

func (s *Set) codePage(w *window, prompt auth.Prompt) fyne.CanvasObject {
	code := ui.Figure(prompt.Code)
	code.Alignment = fyne.TextAlignCenter
	code.TextStyle = fyne.TextStyle{Monospace: true}
	header := ui.Tight(ui.Heading("Confirm this code in your browser"), ui.Note("This window goes on by itself once you have."))
	body := container.NewVBox(header, ui.Card(ui.Inset(12, 0, code)), ui.Note("If no page opened, go to "+prompt.Address))
	return ui.Page(body, s.copyButton("Copy address", func() string { return prompt.Address }),
		s.copyButton("Copy code", func() string { return prompt.Code }), ui.NewButton("Cancel", w.Close))
}

// copyButton shows a tick once it has been pressed.
func (s *Set) copyButton(label string, text func() string) *ui.Button {
	button := ui.NewButton(label, nil)
	button.Icon = theme.ContentCopyIcon()
	button.OnTapped = func() {
		s.toolkit.Clipboard().SetContent(text())
		button.SetIcon(theme.ConfirmIcon())
	}
	return button
}
