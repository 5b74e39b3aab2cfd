package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

// NewestBytes is how much of the newest transcripts is read for someone who is waiting for the figure.
const NewestBytes = 64 << 20

// Before is what Everest would have saved on a person's work from before they had it. It is in no total.
type Before struct {
	Until         time.Time `json:"until"`
	Conversations int       `json:"conversations"`
	Requests      int       `json:"requests"`
	// BillUSD is that of today's agent, at list prices.
	BillUSD *float64 `json:"bill_usd"`
	Levels  Levels   `json:"by_level"`
}

// ReadBefore replays the transcripts once, and keeps the figures, since the agents delete old transcripts. Progress is optional.
func ReadBefore(ctx context.Context, env *service.Env, progress func(share float64, conversations int)) (Before, error) {
	until, err := env.Store.FirstUse()
	if err != nil {
		return Before{}, err
	}
	if until.IsZero() {
		until = time.Now()
	} else if kept := safefile.ReadJSON[Before](beforeFile(env)); kept.Until.After(until.AddDate(0, 0, -1)) {
		return kept, nil
	}
	before, err := replayUntil(ctx, env, until, progress)
	if _, missing := os.Stat(env.Layout.State); err != nil || missing != nil { // a mere look makes no folder
		return before, err
	}
	data, err := json.Marshal(before)
	if err == nil {
		_ = safefile.WriteUnsynced(beforeFile(env), data, safefile.PrivateFile) // or it is worked out again
	}
	return before, err
}

func beforeFile(env *service.Env) string { return filepath.Join(env.Layout.State, "before.json") }

func replayUntil(ctx context.Context, env *service.Env, until time.Time, progress func(float64, int)) (Before, error) {
	options, err := NewOptions(env)
	if err != nil && !errors.Is(err, ErrNoTranscripts) {
		return Before{}, err
	}
	earlier := slices.DeleteFunc(options.Files, func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || info.ModTime().After(until)
	})
	options.Files = transcript.Newest(earlier, NewestBytes)
	if progress != nil {
		options.Progress = func(files, conversations int) { progress(float64(files)/float64(len(options.Files)), conversations) }
	}
	report, err := Run(ctx, options)
	return Before{until, report.Conversations, report.Requests, report.TodaysBillUSD, report.Levels}, err
}

// Sentence is for one level. It is empty if there was no such work.
func (b Before) Sentence(level config.Level) string {
	if b.Requests == 0 {
		return ""
	}
	saving := b.Levels.Of(level)
	text := fmt.Sprintf("Before you had it, Everest would have saved %.1f%% of %s in %s", saving.NetPercent,
		brief.Counted(b.Requests, "request"), brief.Counted(b.Conversations, "conversation"))
	if b.BillUSD != nil && saving.SavedUSD != nil {
		text += fmt.Sprintf(": %s of %s at list prices", savings.Dollars(*saving.SavedUSD), savings.Dollars(*b.BillUSD))
	}
	return text + ". That is a replay of your transcripts, and in no total."
}
