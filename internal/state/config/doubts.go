package config

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Doubts point out values of one setting that are allowed, but may not do what was meant.
func (c Config) Doubts(key, home string) (doubts []string) {
	setting, _ := c.Setting(key) // an unknown key has no values
	for _, value := range setting.Lines() {
		if doubt := setting.doubt(value, home); doubt != "" {
			doubts = append(doubts, doubt)
		}
	}
	return doubts
}

func (s Setting) doubt(value, home string) string {
	switch {
	case s.Key == ExcludedProjects:
		folder := ExpandHome(value, home)
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return fmt.Sprintf("there is no folder %s at present", folder)
		}
	case s.IsPath() && value != "":
		file := ExpandHome(value, home)
		if info, err := os.Stat(file); err != nil || info.IsDir() {
			return fmt.Sprintf("there is no file %s at present", file)
		}
	case s.Key == ExcludedCommands && strings.Contains(value, ","):
		return fmt.Sprintf("%q is one pattern; to give several, make each an argument of its own", value)
	case s.Key == ProtectedTools:
		if _, err := exec.LookPath(value); err == nil {
			return fmt.Sprintf("this protects only a tool named %[1]s; "+
				"to leave the command alone, run: everest config set --add exclude.commands '%[1]s *'", value)
		}
	}
	return ""
}
