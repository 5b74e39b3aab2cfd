package limits

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func TestAWindowIsNamedByItsLength(t *testing.T) {
	for minutes, want := range map[int]string{
		0: "primary limit", 1: "1-minute limit", 90: "90-minute limit", 60: "1-hour limit", 299: "5-hour limit", 300: "5-hour limit",
		1440: "daily limit", 10079: "weekly limit", 10080: "weekly limit", 43200: "30-day limit",
	} {
		if got := (Window{Key: "primary", Minutes: minutes}).Name(); got != want {
			t.Errorf("%d minutes: got %q, want %q", minutes, got, want)
		}
	}
}

func TestOnlyCurrentWindowsAreRead(t *testing.T) {
	dir := t.TempDir()
	save := func(windows ...Window) {
		if err := Save(dir, windows); err != nil {
			t.Fatal(err)
		}
	}
	want := func(now time.Time, lines ...string) {
		t.Helper()
		var got []string
		for _, window := range Read(dir, now) {
			got = append(got, string(window.Plan)+" "+window.Describe(now))
		}
		if !slices.Equal(got, lines) {
			t.Errorf("got %q, want %q", got, lines)
		}
	}
	want(noon)
	short := Window{Plan: ChatGPT, Key: "primary", Minutes: 300, UsedPercent: 10, ResetsAt: new(noon.Add(time.Hour)), SeenAt: noon}
	save(Window{Plan: Claude, Key: "5h", Minutes: 300, UsedPercent: 3, SeenAt: noon}, short,
		Window{Plan: ChatGPT, Key: "secondary", Minutes: 10080, UsedPercent: 99.7, ResetsAt: new(noon.AddDate(0, 0, 3)), SeenAt: noon})
	short.UsedPercent = 42
	save(short)
	if err := os.WriteFile(filepath.Join(Folder(dir), "damaged.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	const weekly = "ChatGPT weekly limit 99% used, resets Mon 12:00"
	want(noon, "ChatGPT 5-hour limit 42% used, resets 13:00", weekly, "Claude 5-hour limit 3% used")
	want(noon.Add(2*time.Hour), weekly, "Claude 5-hour limit 3% used")
	want(noon.Add(6*time.Hour), weekly)
}
