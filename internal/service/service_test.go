package service

import (
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

// openWith opens a scratch home that has a config file.
func openWith(t *testing.T, settings string) *Env {
	t.Helper()
	for _, name := range []string{"COMPRESS_ENDPOINT", "COMPRESS_MODEL", "COMPRESS_API_KEY", "COMPRESS_API_KEY_FILE"} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	layout := paths.Layout{Home: home, Config: filepath.Join(home, "config"), State: filepath.Join(home, "state")}
	writeConfig(t, layout, settings)
	env := Open(layout)
	t.Cleanup(env.Close)
	return env
}

func writeConfig(t *testing.T, layout paths.Layout, settings string) {
	t.Helper()
	if err := os.MkdirAll(layout.Config, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(layout.ConfigFile(), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOpeningWritesNothing(t *testing.T) {
	env := openWith(t, "")
	env.RewriteOptions()
	if _, err := os.Stat(env.Layout.State); !os.IsNotExist(err) {
		t.Errorf("the state folder was made: %v", err)
	}
}

func TestSettingsReachTheRewriter(t *testing.T) {
	options := openWith(t, "[store]\nretention_days = 3\nmax_megabytes = 200\n[history]\nprune = true\n").RewriteOptions()
	if want := (store.Limits{Retention: 72 * time.Hour, MaxBytes: 200 << 20}); options.Backlog.Limits() != want {
		t.Errorf("limits %+v, want %+v", options.Backlog.Limits(), want)
	}
	if options.Pruning == nil {
		t.Error("pruning is off")
	}
}

func TestABrokenConfigExpiresNothing(t *testing.T) {
	env := openWith(t, "[store\n")
	if limits := env.RewriteOptions().Backlog.Limits(); env.ConfigError == nil || limits != (store.Limits{}) {
		t.Errorf("error %v, limits %+v", env.ConfigError, limits)
	}
}

func TestAnthropicsUpstreamGetsItsVersionOnce(t *testing.T) {
	for _, address := range []string{"https://gateway.test/claude", "https://gateway.test/claude/v1"} {
		routes := openWith(t, "[proxy.upstreams]\nanthropic = '"+address+"'\n").Routes()
		if got := routes.Upstreams[wire.Anthropic].String(); got != "https://gateway.test/claude/v1" {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func TestARunningRewriterFollowsTheCompressor(t *testing.T) {
	env := openWith(t, "")
	compressor := env.RewriteOptions().Compressor
	if compressor() != nil {
		t.Fatal("a compressor is in use with no settings")
	}
	writeConfig(t, env.Layout, "[compressor]\nendpoint = 'http://127.0.0.1:1/v1'\nmodel = 'small'\n")
	if client := compressor(); client == nil || client.Model != "small" {
		t.Errorf("the new settings gave %+v", client)
	}
}

func TestACAFileIsFoundFromTheHomeOrTheConfigFolder(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, spelling := range []string{"~/config/ca.pem", "ca.pem"} {
		env := openWith(t, "[proxy]\nextra_ca_files = ['"+spelling+"']\n")
		if err := os.WriteFile(filepath.Join(env.Layout.Config, "ca.pem"), certificate, 0o600); err != nil {
			t.Fatal(err)
		}
		client := http.Client{Transport: env.Transport()}
		response, err := client.Get(server.URL)
		if err != nil {
			t.Fatalf("%s: %v", spelling, err)
		}
		_ = response.Body.Close()
	}
}

func TestTheLogIsRotatedWhenItIsFull(t *testing.T) {
	path := filepath.Join(t.TempDir(), "logs", "everest.log")
	log := newLog(path, slog.LevelInfo)
	log.Warn(strings.Repeat("x", maxLogSize))
	log.Warn("the next record")
	current, _ := os.ReadFile(path)
	if _, err := os.Stat(path + ".1"); err != nil || len(current) > 200 || !strings.Contains(string(current), "the next record") {
		t.Errorf("%v; the log holds %.200q", err, current)
	}
}

func TestTheStoresLimitsFollowTheFile(t *testing.T) {
	layout := paths.Under(t.TempDir())
	limits := Open(layout).RewriteOptions().Backlog.Limits
	if err := config.Set(layout.ConfigFile(), config.Change{Key: "store.retention_days", Value: 365}); err != nil {
		t.Fatal(err)
	}
	if got := limits().Retention; got != 365*24*time.Hour {
		t.Errorf("a running process would keep originals for %v", got)
	}
}

func TestARewritersAdjustmentsOutlastAChangeOfTheSettings(t *testing.T) {
	env, adjusted := openWith(t, ""), 0
	rewriter := env.Follow().NewRewriter(func(*rewrite.Options) { adjusted++ })
	defer rewriter.Close(0)
	writeConfig(t, env.Layout, "level = 'max'")
	rewriter.TakeUpSettings()
	if adjusted != 2 {
		t.Errorf("its options were adjusted %d times", adjusted)
	}
}
