//go:build !ci

package native

import (
	"os"
	"runtime"
	"testing"

	"everestagi.com/everest/app"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/testkit"
)

// What needs a desktop is tested on a real one, in e2e.

func TestExitCodesWithNoDisplay(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("a Mac always has a display")
	}
	home := testkit.EmptyEnvironment(t)
	for argument, want := range map[string]int{
		"--version": 0, "--help": 0, "--background": 1, "--unknown": 2, "status": 2, "--" + desktop.WindowsFlag: desktop.NoDisplayCode,
	} {
		if got := Main([]string{argument}); got != want {
			t.Errorf("%s: got %d, want %d", argument, got, want)
		}
	}
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

func TestOnlyAMenuOfAnotherShapeIsBuiltAnew(t *testing.T) {
	line := func(label string, submenu ...app.Item) app.Item { return app.Item{Label: label, Items: submenu} }
	shown := line("old words", app.Item{})
	if !haveOneShape(shown, line("new words", app.Item{})) {
		t.Error("a new label changes the shape")
	}
	if haveOneShape(shown, line("")) || haveOneShape(shown, line("", app.Item{Kind: desktop.Toggle})) {
		t.Error("another submenu does not change the shape")
	}
}

func TestEachLevelOfTheMenuComesByItself(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("a Mac's menu needs a running application")
	}
	var menu tray
	entries := menu.add(nil, []app.Item{{Label: "Agents", Items: []app.Item{{Label: "Codex", Items: []app.Item{{Label: "Leave it out"}}}}}})
	agents := entries[0]
	if agents.entries != nil {
		t.Fatal("a submenu comes with its parent")
	}
	if !menu.fillSubmenus(entries) || len(agents.entries) != 1 || agents.entries[0].entries != nil {
		t.Fatal("the second level does not come alone")
	}
	if !menu.fillSubmenus(entries) || len(agents.entries[0].entries) != 1 || menu.fillSubmenus(entries) {
		t.Error("the third level is not the last to come")
	}
}

func TestTheUsersOwnScaleReturnsWithTheSettingUnset(t *testing.T) {
	t.Setenv("FYNE_SCALE", "1.25")
	t.Setenv("FYNE_DISABLE_DPI_DETECTION", "")
	rescale := rescaler()
	for setting, want := range map[float64]string{2: "2 true", 0: "1.25 false"} {
		rescale(setting)
		if got := os.ExpandEnv("$FYNE_SCALE $FYNE_DISABLE_DPI_DETECTION"); got != want {
			t.Errorf("%v: got %s, want %s", setting, got, want)
		}
	}
}
