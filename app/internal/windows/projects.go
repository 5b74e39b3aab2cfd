package windows

import (
	"path/filepath"
	"slices"
	"strings"
)

// projectNames calls each folder by its last part. Those that share it also get
// as much of their parents as tells them apart: "api (work)" and "api (play)".
func projectNames(folders []string) map[string]string {
	namesakes := map[string][]string{}
	for _, folder := range folders {
		namesakes[filepath.Base(folder)] = append(namesakes[filepath.Base(folder)], folder)
	}
	names := map[string]string{"": "No project"}
	for _, folder := range folders {
		if folder == "" {
			continue
		}
		base, parts := filepath.Base(folder), strings.Split(folder, "/")
		from := len(parts) - 1
		endsAlike := func(other string) bool {
			return other != folder && strings.HasSuffix(other, "/"+strings.Join(parts[from:], "/"))
		}
		for from > 0 && slices.ContainsFunc(namesakes[base], endsAlike) {
			from--
		}
		names[folder] = base
		if parents := strings.Join(parts[from:len(parts)-1], "/"); parents != "" {
			names[folder] += " (" + parents + ")"
		}
	}
	return names
}
