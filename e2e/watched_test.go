package e2e

import "os/exec"

// A watchedProgram is waited for in the background, so that a test can ask whether it has ended.
type watchedProgram struct {
	*exec.Cmd
	ended chan struct{} // closed when the program has its ProcessState
}

func watch(started *exec.Cmd) watchedProgram {
	program := watchedProgram{started, make(chan struct{})}
	go func() {
		_ = started.Wait()
		close(program.ended)
	}()
	return program
}

func (p watchedProgram) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}
