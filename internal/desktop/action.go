package desktop

import "everestagi.com/everest/internal/state/config"

// OpenFlag names a page for the tray to open as it starts.
const OpenFlag = "open"

// A Page is a window, or one tab of a window.
type Page string

// The pages.
const (
	PageMenu    Page = "menu" // the menu as a window
	PageWelcome Page = "welcome"
	PageReady   Page = "ready" // follows an install

	PageSavings Page = "savings"
	PageUsage   Page = "usage"
	PageOutputs Page = "outputs"
	PageAdvice  Page = "advice"
	PageTrial   Page = "trial"
	PageReceipt Page = "receipt"

	PageSettings   Page = "settings"
	PageAgents     Page = "agents"
	PageShortening Page = "shortening"
	PageProxy      Page = "proxy"
	PageHealth     Page = "health"

	PageLogin     Page = "login"
	PageUpdates   Page = "updates"
	PageUninstall Page = "uninstall"
)

// A Verb says what an Action does.
type Verb string

// The verbs.
const (
	Open        Verb = "open"         // Page, and for a receipt Run unless it is the last
	Switch      Verb = "switch"       // On
	Pause       Verb = "pause"        // for an hour
	SwitchAgent Verb = "switch agent" // Agent, On
	SetLevel    Verb = "set level"    // Level
	LogOut      Verb = "log out"
	Reread      Verb = "reread"  // the state, which a window has changed
	Restart     Verb = "restart" // as the installed copy, which then opens Page if there is one
	Quit        Verb = "quit"
	Uninstall   Verb = "uninstall" // Purge
)

// An Action is something that the tray does for the user. It is plain data, so that a window can ask for it from another process.
type Action struct {
	Verb  Verb
	Page  Page         `json:",omitempty"`
	Run   string       `json:",omitempty"`
	Agent string       `json:",omitempty"`
	Level config.Level `json:",omitempty"`
	On    bool         `json:",omitempty"`
	Purge bool         `json:",omitempty"`
}

// Opens gives the action that opens a page.
func Opens(page Page) Action { return Action{Verb: Open, Page: page} }

// An Update is what the tray tells its windows.
type Update struct {
	State State
	// Open, if set, opens a page, and Tell is a message to show in a window of its own.
	Open Action  `json:",omitzero"`
	Tell *Notice `json:",omitempty"`
}

// OpensWindow reports whether the update asks for a window.
func (u Update) OpensWindow() bool { return u.Open.Page != "" || u.Tell != nil }
