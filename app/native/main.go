// Package native runs the app on a real desktop. It alone links OpenGL and the system's tray, so the rest of the
// app builds and tests without them. One program plays two parts: the resident tray, and the child that shows its windows.
package native

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"everestagi.com/everest/app"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
)

// Main runs the tray and gives the exit code: 0, 1 for a failure, or 2 for wrong usage.
func Main(args []string) int {
	var options app.Options
	flags := flag.NewFlagSet(paths.DesktopName, flag.ContinueOnError)
	flags.BoolVar(&options.Background, "background", false, "open no window, as at login")
	page := flags.String(desktop.OpenFlag, "", "open this `PAGE` as the tray starts, such as savings or settings")
	isChild := flags.Bool(desktop.WindowsFlag, false, "show the windows of the tray that started this process; not for use by hand")
	printVersion := flags.Bool("version", false, "print the version")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(os.Stderr, "%s: it takes no command; try: everest %s\n", paths.DesktopName, flags.Arg(0))
		return 2
	case *printVersion:
		fmt.Println(paths.DesktopName, version.Number)
		return 0
	}
	options.FirstPage = desktop.Page(*page)
	part := runResident
	if *isChild {
		part = runWindows
	}
	err := run(part, options)
	switch {
	case err == nil:
		return 0
	case *isChild && errors.Is(err, desktop.ErrNoDisplay):
		return desktop.NoDisplayCode
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", paths.DesktopName, err)
	return 1
}

func run(part func(app.Options) error, options app.Options) (err error) {
	if !instance.HasDisplay() {
		return desktop.ErrNoDisplay
	}
	options.Layout, err = paths.FromEnv()
	if err != nil {
		return err
	}
	options.Programs, err = paths.OwnPrograms()
	if err != nil {
		return err
	}
	options.Installer, err = installer.New()
	if err != nil {
		return err
	}
	return part(options)
}

// keepCrashes sends a panic's trace to the log, since a login item has no terminal.
func keepCrashes(layout paths.Layout) {
	if log, err := os.OpenFile(layout.LogFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, safefile.PrivateFile); err == nil {
		_ = debug.SetCrashOutput(log, debug.CrashOptions{})
		_ = log.Close()
	}
}
