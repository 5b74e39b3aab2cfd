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
	shown := []*entry{{entries: []*entry{{}}}}
	menu := func(label string, submenu ...app.Item) []app.Item {
		items := []app.Item{{Items: submenu}}
		items[0].Label = label
		return items
	}
	var toggle app.Item
	toggle.Kind = desktop.Toggle
	if !haveShapeOf(shown, menu("new words", app.Item{})) {
		t.Error("a new label changes the shape")
	}
	if haveShapeOf(shown, menu("")) || haveShapeOf(shown, menu("", toggle)) {
		t.Error("another submenu does not change the shape")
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
