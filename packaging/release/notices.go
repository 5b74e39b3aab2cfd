package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceFile = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-_][\w-]+)?(\.md|\.txt)?$`)

// notices gives the licence texts of Go and of every module that the packages link.
func notices(packages string) ([]byte, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{"\t"}}{{.Dir}}{{"\t"}}{{$.Dir}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", format, packages)
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	roots, used := map[string]string{}, map[string][]string{}
	for line := range strings.Lines(string(listed)) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 3 {
			roots[fields[0]], used[fields[0]] = fields[1], append(used[fields[0]], fields[2])
		}
	}
	var text bytes.Buffer
	text.WriteString("# Third-party notices\n\nEverest's programs contain the following software.\n\n## Go\n")
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	// Homebrew keeps Go's licence one folder up.
	if root := strings.TrimSpace(string(goRoot)); quote(&text, root, "LICENSE") != nil {
		if err := quote(&text, filepath.Dir(root), "LICENSE"); err != nil {
			return nil, err
		}
	}
	for _, module := range slices.Sorted(maps.Keys(roots)) {
		fmt.Fprintf(&text, "\n## %s\n", module)
		before := text.Len()
		if err := walkFiles(roots[module], func(name string, _ fs.FileInfo) error {
			if !licenceFile.MatchString(filepath.Base(name)) || !covers(roots[module], name, used[module]) {
				return nil
			}
			return quote(&text, roots[module], name)
		}); err != nil {
			return nil, err
		}
		if text.Len() == before {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
	}
	return text.Bytes(), nil
}

// covers reports whether a licence lies above a linked package, or below one, as with its fonts and C sources.
func covers(root, name string, packages []string) bool {
	dir := filepath.Dir(filepath.Join(root, name)) + "/"
	return !strings.Contains(name, "testdata/") && slices.ContainsFunc(packages, func(pkg string) bool {
		return strings.HasPrefix(pkg+"/", dir) || strings.HasPrefix(dir, pkg+"/")
	})
}

func quote(text *bytes.Buffer, dir, name string) error {
	licence, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		fmt.Fprintf(text, "\n%s:\n\n````text\n%s\n````\n", name, bytes.TrimRight(licence, " \r\n"))
	}
	return err
}
