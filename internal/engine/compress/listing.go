package compress

import (
	"path"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// A shorter listing is there to be read, and stays as it is.
const longListing = 150

// groupPaths names a folder once for each run of its files in a long list of paths.
// It hides nothing. A file of a rare type, or that the focus names, keeps its whole path.
func (p *page) groupPaths() {
	const deepFolder = 40 // bytes, as in an absolute path; worth naming once in any list
	if !p.Script.Has(command.List) {
		return
	}
	types := map[string]int{}
	for _, r := range p.rows {
		types[path.Ext(r.text)]++
	}
	folderOf := func(i int) string {
		if r := p.rows[i]; r.role == rolePlain && !strings.ContainsAny(r.text, " \t") && !strings.HasSuffix(r.text, ":") && types[path.Ext(r.text)] >= minRepeats && !p.focus().lines[r.first] {
			return r.text[:strings.LastIndexAny(strings.TrimSuffix(r.text, "/"), `/\`)+1]
		}
		return ""
	}
	grouped := make([]row, 0, len(p.rows))
	for from, to := 0, 0; from < len(p.rows); from = to {
		folder := folderOf(from)
		for to = from + 1; folder != "" && to < len(p.rows) && folderOf(to) == folder; {
			to++
		}
		if len(folder)*(to-from-1) < 40 || len(p.rows) < longListing && len(folder) < deepFolder {
			grouped = append(grouped, p.rows[from:to]...)
			continue
		}
		p.used("paths grouped by folder")
		grouped = append(grouped, row{text: "[in " + folder + ":]", first: p.rows[from].first, last: p.rows[from].first})
		for _, r := range p.rows[from:to] {
			r.text = " " + r.text[len(folder):]
			grouped = append(grouped, r)
		}
	}
	p.rows = grouped
}
