package symbols

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"everestagi.com/everest/internal/host/safefile"
)

// goImportPath gives the path by which Go imports a folder, or "" if no go.mod in the project tells.
func (p *Project) goImportPath(dir string) string {
	importPath, known := p.importPaths[dir]
	if known {
		return importPath
	}
	if _, vendored, found := strings.Cut("/"+dir, "/vendor/"); found {
		importPath = vendored
	} else if p.modules[dir] {
		data, _ := readRegular(path.Join(p.root, dir, "go.mod"), nil)
		importPath = modfile.ModulePath([]byte(safefile.Text(data)))
	} else if dir != "." && p.goImportPath(path.Dir(dir)) != "" {
		importPath = strings.TrimPrefix(p.goImportPath(path.Dir(dir))+"/"+path.Base(dir), "std/")
	}
	p.importPaths[dir] = importPath
	return importPath
}

// moduleName is what other files call a file: its stem, or the name of the folder that it stands for.
func moduleName(f *file) string {
	stem, _, _ := strings.Cut(path.Base(f.path), ".")
	if stem == "index" || stem == "__init__" || stem == "mod" {
		return path.Base(f.dir())
	}
	return stem
}

// leadsTo reports whether one of f's imports names the target file or its package.
func (p *Project) leadsTo(f *file, i imported, target *file) bool {
	switch f.language.family {
	case golang:
		if importPath := p.goImportPath(target.dir()); importPath != "" {
			return i.path == importPath
		}
		return endsInPath(i.path, target.dir()) || target.dir() == "." && path.Base(i.path) == path.Base(p.root)
	case javascript:
		if strings.HasPrefix(i.path, ".") {
			named := path.Join(f.dir(), i.path)
			if languageOf(named) != nil {
				named = strings.TrimSuffix(named, path.Ext(named))
			}
			stem := strings.TrimSuffix(target.path, path.Ext(target.path))
			return stem == named || stem == path.Join(named, "index")
		}
	case java:
		if endsInPath(target.dir(), strings.ReplaceAll(i.path, ".", "/")) {
			return true
		}
	}
	return slices.Contains(strings.FieldsFunc(i.path, func(r rune) bool { return strings.ContainsRune("./:{}, \t\r\n", r) }), moduleName(target))
}

// importOf gives the import by which a parsed file reaches another.
func (p *Project) importOf(f, target *file) (found imported, ok bool) {
	for _, i := range f.outline.imports {
		if (!ok || i.alias != "") && p.leadsTo(f, i, target) {
			found, ok = i, true
		}
	}
	return found, ok
}

// namesGoImport reports whether a word stands for one of a file's imports, going by the last element of each.
func namesGoImport(f *file, word string) bool {
	return slices.ContainsFunc(f.outline.imports, func(i imported) bool {
		name := path.Base(i.path)
		if len(name) > 1 && name[0] == 'v' && isDigit(name[1]) {
			name = path.Base(path.Dir(i.path))
		}
		return i.alias == word || i.alias == "" && name == word
	})
}
