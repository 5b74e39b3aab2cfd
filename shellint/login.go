package shellint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// As in: PATH="$HOME/.local/bin:$PATH"
var firstOnPath = regexp.MustCompile(`^[^#]*\bPATH=([^\s:]+):`)

// LoginFileThatHides gives the file of a login shell if it reads the StartupFile, and only then puts the folder of one of
// the commands first on the PATH. Debian's and Ubuntu's ~/.profile does so with ~/.local/bin, where the agents' own installers
// put them. In a login shell, as over SSH or in tmux, that would hide the shims. Otherwise it gives "".
func (m Machine) LoginFileThatHides(shell Shell, commands []string) string {
	if shell != Bash {
		return ""
	}
	file := m.bashLoginFile()
	startup := m.StartupFile(Bash)
	hasReadStartup := false
	for _, line := range readLines(file) {
		hasReadStartup = hasReadStartup || slices.Contains(m.filesReadBy(line), startup)
		if match := firstOnPath.FindStringSubmatch(line); match != nil && hasReadStartup && m.holdsOneOf(match[1], commands) {
			return file
		}
	}
	return ""
}

func (m Machine) holdsOneOf(folderWord string, commands []string) bool {
	folder, ok := m.expand(folderWord)
	return ok && slices.ContainsFunc(commands, func(command string) bool {
		_, err := os.Stat(filepath.Join(folder, command))
		return err == nil
	})
}
