package status

import (
	"errors"
	"testing"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

func TestTheHeadlineSaysOnOnlyWhileSomethingIsShortened(t *testing.T) {
	on, ready := config.Switch{On: true}, Agent{Found: true, Wrapped: true}
	switchedOff := Agent{Found: true, Wrapped: true, SwitchedOff: true}
	for want, s := range map[string]Status{
		"Everest is on":                                 {Switch: on, Installed: true, Agents: []Agent{ready, switchedOff}},
		"Everest is off for every agent":                {Switch: on, Installed: true, Agents: []Agent{switchedOff}},
		"Everest has found no agent":                    {Switch: on, Installed: true, Agents: []Agent{{Wrapped: true}}},
		"Everest is not set up":                         {Switch: on, Agents: []Agent{{Found: true}}},
		"Everest is off":                                {Installed: true, Agents: []Agent{ready}, InTrial: true, Recipients: []string{"a.example"}},
		"Everest is off, and needs attention":           {Problems: []Problem{{}}},
		"Everest is on, and is running a trial":         {Switch: on, Agents: []Agent{{Hooked: true}}, InTrial: true},
		"Everest is on, and sends long outputs to a.io": {Switch: on, LastClient: time.Now(), Recipients: []string{"a.io"}},
	} {
		if got := s.Headline(time.Now()); got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}

func TestBrokenSettingsAreOneProblem(t *testing.T) {
	layout := paths.Under(testkit.EmptyEnvironment(t))
	testkit.WriteFile(t, layout.ConfigFile(), "oops")
	env := service.Open(layout)
	defer env.Close()
	s := Read(env, installer.Status{}, errors.New("the settings are broken"), time.Now())
	if len(s.Problems) != 1 || !s.Has(BrokenSettings) || s.IsAtWork() {
		t.Errorf("got %+v", s.Problems)
	}
}
