package app

import (
	"cmp"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/auth"
)

// showLogin says what a login means before it contacts anyone. Closing the window cancels it.
func (a *App) showLogin() {
	a.open("Log in to Everest", 500, 280, func(w *window) fyne.CanvasObject {
		env := service.Open(a.Layout)
		defer env.Close()
		status, start := note(""), primary("Open the browser", nil)
		start.OnTapped = func() {
			start.Disable()
			report(status, "Asking for a code…", nil)
			a.logIn(w, func(err error) {
				start.Enable()
				report(status, "", err)
			})
		}
		notice := account.LoginNotice(env, cmp.Or(env.Config.Compressor.Endpoint, account.HostedEndpoint))
		body := container.NewVBox(tight(heading("Log in"), paragraph(desktop.Sentence(notice))), status)
		return page(body, widget.NewButton("Cancel", w.Close), start)
	})
}

func (a *App) logIn(w *window, failed func(error)) {
	first := w.Content()
	a.background(func(env *service.Env) func() {
		notice, err := account.Login(w.ctx, env, "", func(prompt auth.Prompt) {
			a.Do(func() {
				if w.ctx.Err() == nil {
					w.SetContent(a.codePage(w, prompt))
				}
			})
		})
		return func() {
			switch {
			case w.ctx.Err() != nil:
			case err != nil:
				w.SetContent(first)
				failed(err)
			default:
				text := desktop.Sentence(cmp.Or(notice, "the token is in your system's keyring"))
				body := tight(heading("You are logged in"), paragraph(text), note("Running agents use the new engine from their next request."))
				w.SetContent(page(body, primary("Done", w.Close)))
			}
		}
	})
}

func (a *App) codePage(w *window, prompt auth.Prompt) fyne.CanvasObject {
	code := &widget.Label{
		Text: prompt.Code, Alignment: fyne.TextAlignCenter, TextStyle: fyne.TextStyle{Monospace: true}, SizeName: theme.SizeNameHeadingText,
	}
	address := note("If no page opened, go to " + prompt.Address)
	copyAddress := widget.NewButton("Copy address", func() { a.toolkit.Clipboard().SetContent(prompt.Address) })
	copyCode := widget.NewButton("Copy code", func() { a.toolkit.Clipboard().SetContent(prompt.Code) })
	header := tight(heading("Confirm this code in your browser"), note("This window goes on by itself once you have."))
	return page(container.NewVBox(header, card(inset(12, 0, code)), address),
		copyAddress, copyCode, widget.NewButton("Cancel", w.Close))
}
