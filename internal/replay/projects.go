package replay

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent/settings"
)

// A place is where a conversation was held.
type place struct{ folder, repository string }

// Claude Code keeps worktrees inside the project, and often removes them afterwards.
var innerWorktree = regexp.MustCompile(`/\.(claude/worktrees|worktrees)/.*`)

var schemeAndUser = regexp.MustCompile(`^(\w+://)?([^/]*@)?`)

func placeOf(folder, repository string) place {
	folder = innerWorktree.ReplaceAllString(folder, "")
	if _, err := os.Stat(folder); err == nil && strings.HasPrefix(folder, "/") {
		folder = settings.MainCheckout(folder)
	}
	// "git@host:owner/name.git" and "https://host/owner/name" are the same.
	repository = strings.TrimSuffix(schemeAndUser.ReplaceAllString(repository, ""), ".git")
	return place{folder, strings.Replace(repository, ":", "/", 1)}
}

// byProject joins the places that are of one repository, under the name of its main checkout if that is among them.
func byProject(places map[place]*tally) map[string]*tally {
	mainFirst := func(a, b place) int {
		return cmp.Or(cmp.Compare(strings.Count(a.folder, "worktree"), strings.Count(b.folder, "worktree")),
			cmp.Compare(len(a.folder), len(b.folder)), cmp.Compare(a.folder, b.folder), cmp.Compare(a.repository, b.repository))
	}
	projects := map[string]*tally{}
	names := map[string]string{} // by repository
	for _, each := range slices.SortedFunc(maps.Keys(places), mainFirst) {
		name := cmp.Or(names[each.repository], each.folder)
		if each.repository != "" {
			names[each.repository] = name
		}
		if projects[name] == nil {
			projects[name] = &tally{}
		}
		projects[name].merge(*places[each])
	}
	return projects
}
