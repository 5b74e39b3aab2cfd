package limits

import (
	"testing"
	"time"
)

func TestThePace(t *testing.T) {
	now := time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		used      float64
		left, age time.Duration
		want      string
	}{
		{50, 3 * time.Hour, 0, "50% used, resets 15:00; runs out 14:00 at this pace (read just now)"},
		{60, 3 * time.Hour, 30 * time.Minute, "60% used, resets 15:00; runs out 12:30 at this pace (read 30 min ago)"},
		{30, 3 * time.Hour, 0, "30% used, resets 15:00 (read just now)"},
		{12, 295 * time.Minute, 0, "12% used, resets 16:55 (read just now)"},
		{100, time.Hour, 0, "100% used, resets 13:00 (read just now)"},
		// By that pace it would have run out, so the pace has not lasted.
		{60, time.Hour, 3 * time.Hour, "60% used, resets 13:00 (read 3 hours ago)"},
	} {
		window := Window{Plan: Claude, Minutes: 300, UsedPercent: c.used, ResetsAt: new(now.Add(c.left)), SeenAt: now.Add(-c.age)}
		if got := window.Tell(now); got != "Claude 5-hour limit "+c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
