package limits

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"everestagi.com/everest/internal/text/brief"
)

// RunsOut gives when the limit will be used up, if its use goes on as it has since the window began, and that is before the reset.
func (w Window) RunsOut(now time.Time) (at time.Time, does bool) {
	if w.ResetsAt == nil || w.UsedPercent >= 100 {
		return at, false
	}
	length := time.Duration(w.Minutes) * time.Minute
	elapsed := length - w.ResetsAt.Sub(w.SeenAt)
	// A window's first moments say little of its pace.
	if w.UsedPercent < 10 || elapsed <= length/20 {
		return at, false
	}
	at = w.SeenAt.Add(time.Duration(float64(elapsed) * (100 - w.UsedPercent) / w.UsedPercent))
	return at, at.After(now) && at.Before(*w.ResetsAt)
}

// Age says how old the reading is.
func (w Window) Age(now time.Time) string {
	switch minutes := int(now.Sub(w.SeenAt).Minutes()); {
	case minutes < 1:
		return "just now"
	case minutes < 2*minutesInHour:
		return fmt.Sprintf("%d min ago", minutes)
	case minutes < 2*minutesInDay:
		return brief.Counted(minutes/minutesInHour, "hour") + " ago"
	default:
		return brief.Counted(minutes/minutesInDay, "day") + " ago"
	}
}

// Outlook says what comes next: "runs out 14:10 at this pace", or else "resets 14:30". It is empty if the vendor did not say.
func (w Window) Outlook(now time.Time) string {
	if at, does := w.RunsOut(now); does {
		return "runs out " + Clock(at, now) + " at this pace"
	}
	if w.ResetsAt != nil {
		return "resets " + Clock(*w.ResetsAt, now)
	}
	return ""
}

// Tell gives all that is known, in one line.
func (w Window) Tell(now time.Time) string {
	line := w.Owner() + " " + w.Describe(now)
	if _, does := w.RunsOut(now); does {
		line += "; " + w.Outlook(now)
	}
	return line + " (read " + w.Age(now) + ")"
}

// Fullest gives the window that is nearest to its limit.
func Fullest(windows []Window) (fullest Window, found bool) {
	if len(windows) == 0 {
		return fullest, false
	}
	return slices.MaxFunc(windows, func(a, b Window) int { return cmp.Compare(a.UsedPercent, b.UsedPercent) }), true
}
