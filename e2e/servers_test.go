package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

// These tests run the compressor against real servers. The models are made here, so only the form of their answers means anything.

// A modelServer starts a server with a model's file, on a port.
type modelServer func(u *user, model string, port int) *exec.Cmd

// needServer skips a test on a machine that had no way to get the program.
func needServer(t testing.TB, name string) string {
	for _, program := range []string{filepath.Join(toolsDir, "bin", name), name} {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	t.Skipf("%s is missing; put it or micromamba on the PATH, and run: make test", name)
	return ""
}

func (u *user) startServer(command *exec.Cmd, health string) *exec.Cmd {
	var said lockedText
	command.Stdout, command.Stderr, command.SysProcAttr = &said, &said, ownSession()
	must(u.t, command.Start())
	u.t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
		if text := said.String(); u.t.Failed() {
			u.t.Logf("the server said:\n%s", text[max(0, len(text)-3000):])
		}
	})
	eventually(u.t, "the server is ready", func() bool {
		response, err := http.Get(health)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return command
}

func llamaCPP(u *user, model string, port int) *exec.Cmd {
	command := u.command(needServer(u.t, "llama-server"), "--model", model, "--alias", "tiny", "--host", "127.0.0.1", "--port", fmt.Sprint(port),
		"--parallel", "1", "--threads", "1", "--offline")
	return u.startServer(command, fmt.Sprintf("http://127.0.0.1:%d/health", port))
}

func ollama(u *user, model string, port int) *exec.Cmd {
	program := needServer(u.t, "ollama")
	u.env = append(u.env, fmt.Sprint("OLLAMA_HOST=127.0.0.1:", port), fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", tinyContext), "OLLAMA_NO_CLOUD=1")
	server := u.startServer(u.command(program, "serve"), fmt.Sprintf("http://127.0.0.1:%d/", port))
	u.write(filepath.Join(u.project, "Modelfile"), "FROM "+model+"\nPARAMETER num_thread 1\n")
	u.succeed(u.command(program, "create", "tiny"))
	return server
}

// useServer makes the compressor a model that likes some bytes.
func useServer(t *testing.T, start modelServer, liked string) (*user, *exec.Cmd) {
	u := newUser(t)
	u.write("tiny.gguf", string(tinyModel(liked)))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	port := listener.Addr().(*net.TCPAddr).Port
	server := start(u, filepath.Join(u.home, "tiny.gguf"), port)
	u.write(".config/everest/config.toml",
		fmt.Sprintf("[compressor]\nendpoint = 'http://127.0.0.1:%d/v1'\nmodel = 'tiny'\ntimeout_seconds = 120\n", port))
	return u, server
}

// compressLog gives what became of a log of so many tests, and what "everest show" says of that.
func (u *user) compressLog(tests int) (text, shown string) {
	command := u.command(everest, "compress", "--command", "pytest")
	command.Stdin = strings.NewReader(testkit.TestLog(tests))
	return u.succeed(command).stdout, u.everest("show", "last").stdout
}

func (u *user) wantTheEngineToTakeOver(tests int, cause string) {
	u.t.Helper()
	text, shown := u.compressLog(tests)
	wantContains(u.t, text, "[everest: ", testkit.Failure)
	wantContains(u.t, shown, cause)
}

func TestTheCompressorWithARealServer(t *testing.T) {
	for name, start := range map[string]modelServer{"llama.cpp": llamaCPP, "ollama": ollama} {
		t.Run(name, func(t *testing.T) {
			// By itself this model says nothing. Only the schema can make it write {"type":"unchanged","content":null}.
			u, server := useServer(t, start, `un"{}:,`)
			if text, shown := u.compressLog(200); text != testkit.TestLog(200) || !strings.Contains(shown, "the compressor left it unchanged") {
				t.Errorf("its answer was not followed:\n%.600s", shown)
			}
			wantContains(t, u.try(u.command(everest, "doctor")).stdout, "tiny at http://127.0.0.1:")

			for _, tests := range []int{320, 1500} { // a little too long, and far too long
				u.wantTheEngineToTakeOver(tests, "too long for its model's context")
			}

			must(t, syscall.Kill(-server.Process.Pid, syscall.SIGSTOP))
			u.everest("config", "set", "compressor.timeout_seconds", "1")
			u.wantTheEngineToTakeOver(201, "did not answer within 1s")
		})
		t.Run(name+" with a model that never stops", func(t *testing.T) {
			u, _ := useServer(t, start, `p"{}:,`)
			u.wantTheEngineToTakeOver(200, "answer was refused")
		})
	}
}
