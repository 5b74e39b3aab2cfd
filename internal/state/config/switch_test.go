package config

import (
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
)

func TestAPauseEndsByItself(t *testing.T) {
	layout := paths.Under(t.TempDir())
	now := time.Now()
	end := now.Add(time.Hour)
	if err := Pause(layout, end); err != nil {
		t.Fatal(err)
	}
	if got := ReadSwitch(layout, now); got.On || got.PausedUntil == nil || !got.PausedUntil.Equal(end) || Enabled(layout) {
		t.Errorf("during the pause: %+v", got)
	}
	if got := ReadSwitch(layout, end); got != (Switch{On: true}) {
		t.Errorf("at its end: %+v", got)
	}
	if err := SetEnabled(layout, false); err != nil {
		t.Fatal(err)
	}
	if got := ReadSwitch(layout, end.AddDate(1, 0, 0)); got != (Switch{}) {
		t.Errorf("a plain off must outlast the pause that it replaced: %+v", got)
	}
}
