package lasting

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/host/safefile"
)

// StopAll ends every proxy of a user's, and the MCP servers of the agents that use one, and removes
// their files. An agent that is still in its terminal goes on: its launcher takes the address over.
func StopAll(layout paths.Layout) (stopped bool, err error) {
	folder := Folder(layout)
	slots := slotsIn(folder)
	if len(slots) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
		defer cancel()
		unlock, err := lockFolder(ctx, folder)
		if err != nil {
			return false, err
		}
		defer unlock()
	}
	for _, each := range slots {
		stored, found := each.read()
		// The record goes first, or a launcher would start the proxy again.
		if err := safefile.Remove(each.recordFile()); err != nil {
			return stopped, err
		}
		wasRunning, failure := each.processes().Stop()
		stopped = stopped || wasRunning
		err = errors.Join(err, failure)
		if found {
			stopServers(stored.Address)
		}
	}
	if _, missing := os.Stat(folder); err != nil || missing != nil {
		return stopped, err
	}
	return stopped, os.RemoveAll(folder)
}

// ServerCommand gives the command line of the MCP server for one launch.
func ServerCommand(program, project, runID string) []string {
	return []string{program, "mcp", "--project", project, "--run", runID}
}

// stopServers ends the MCP servers that have inherited an address from their agent.
func stopServers(address string) {
	users, _ := process.Given("http://" + address)
	program, _ := os.Executable()
	servers, _ := process.Given(program + "\x00mcp\x00--project\x00")
	for _, pid := range servers {
		if slices.Contains(users, pid) {
			_ = syscall.Kill(pid, syscall.SIGTERM) // it may have just ended
		}
	}
}
