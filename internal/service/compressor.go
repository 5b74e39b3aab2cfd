package service

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/state/auth"
	"everestagi.com/everest/internal/state/config"
)

// Compressor gives the model-backed engine, or nil if the built-in one is in use.
func (e *Env) Compressor() *remote.Client { return e.CompressorFor(e.Config.Compressor) }

// CompressorFor is Compressor for other settings than the stored ones.
func (e *Env) CompressorFor(settings config.Compressor) *remote.Client {
	endpoint, err := config.ParseBaseURL(settings.Endpoint)
	if err != nil { // loading has checked it, so there is none
		return nil
	}
	token := auth.TokenSource(e.Layout, endpoint.String())
	tokenJudged := auth.Verdicts(e.Layout)
	if settings.APIKey != "" || settings.APIKeyFile != "" {
		tokenJudged = nil // a key is not the login
		token = func(context.Context) (string, error) {
			return auth.ReadKey(settings.APIKey, e.userPath(settings.APIKeyFile))
		}
	}
	return remote.New(remote.Settings{
		Endpoint: endpoint, Model: cmp.Or(settings.Model, remote.HostedModel), Token: token, TokenJudged: tokenJudged,
		PromptFile: e.userPath(settings.PromptFile), Transport: e.Transport(),
		Timeout: time.Duration(settings.TimeoutSeconds * float64(time.Second)), MaxParallel: settings.MaxParallel,
	})
}

// userPath resolves "~/", and takes a relative path from the config folder, never from a repository.
func (e *Env) userPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(e.Layout.Home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Layout.Config, path)
}

// followCompressor gives the engine as the settings stand, so that a login or a
// logout reaches running agents. It costs two stat calls.
func (e *Env) followCompressor() func() *remote.Client {
	type stamp struct {
		config *config.Reading
		login  time.Time
	}
	var mu sync.Mutex
	var seen *stamp
	var client *remote.Client
	return func() *remote.Client {
		latest := e.Latest()
		now := stamp{config: latest.reading, login: auth.Stamp(e.Layout)}
		mu.Lock()
		defer mu.Unlock()
		if seen == nil || *seen != now {
			seen = &now
			client = latest.Compressor()
		}
		return client
	}
}

// EngineName says which engine is in use.
func (e *Env) EngineName() string {
	if client := e.Compressor(); client != nil {
		return client.Model + " at " + config.DisplayURL(client.Endpoint)
	}
	return "built-in"
}

// CompressorProblem says why the built-in engine took the last result that the model-backed one was asked about.
// It is empty if that was over a day ago, or before the last change of the login or the settings, which may have mended it.
func (e *Env) CompressorProblem(now time.Time) (string, error) {
	since := []time.Time{now.Add(-24 * time.Hour), auth.Stamp(e.Layout)}
	if info, err := os.Stat(e.Layout.ConfigFile()); err == nil {
		since = append(since, info.ModTime())
	}
	failure, err := e.Store.LastCompressorFailure(slices.MaxFunc(since, time.Time.Compare))
	if failure == nil {
		return "", err
	}
	return "the built-in engine took a result at " + failure.Created.Local().Format("Jan 2 15:04") + ", since " + failure.CompressorFailure, nil
}
