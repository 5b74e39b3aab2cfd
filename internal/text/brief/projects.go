package brief

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// ProjectNames gives each folder a name of at most some characters, by which it can be told from the others.
func ProjectNames(folders []string, limit int) map[string]string {
	whole := wholeNames(folders)
	others := slices.Sorted(maps.Values(whole))
	names := map[string]string{}
	for folder, name := range whole {
		names[folder] = withoutMiddle(name, limit)
		for _, other := range others {
			if other != name && withoutMiddle(other, limit) == names[folder] {
				names[folder] = aroundDifference([]rune(name), []rune(other), limit)
			}
		}
	}
	return names
}

func withoutMiddle(name string, limit int) string {
	runes := []rune(name)
	if len(runes) <= limit {
		return name
	}
	end := limit / 2
	return string(runes[:limit-end-1]) + "…" + string(runes[len(runes)-end:])
}

// aroundDifference is for two names that differ only in their middles.
func aroundDifference(name, other []rune, limit int) string {
	const start, lead = 5, 3
	same := 0
	for same < min(len(name), len(other)) && name[same] == other[same] {
		same++
	}
	return OneLine(string(name[:start])+"…"+string(name[max(start, same-lead):]), limit)
}

// wholeNames calls each folder by its last part. Those that share it also get
// as much of their parents as tells them apart: "api (work)" and "api (play)".
func wholeNames(folders []string) map[string]string {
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
		names[folder] = OneLine(names[folder], math.MaxInt)
	}
	return names
}
