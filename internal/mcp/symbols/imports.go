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

// isDefaultExport reports whether other files may call a declaration by any name.
func (d *declaration) isDefaultExport() bool {
	return d.scope == "" && d.name == d.file.outline.defaultExport.name
}

// defaultImport gives the declaration that a name stands for in a file which imports a whole module under it, or nil.
func (r *resolver) defaultImport(f *file, name string) *declaration {
	const maxHops = 4 // modules that only pass another on
	at := slices.IndexFunc(f.outline.imports, func(i imported) bool { return i.alias == name && !i.isNamespace })
	if at < 0 || f.language.family != javascript {
		return nil
	}
	from := f.outline.imports[at].path
	for range maxHops {
		f = r.moduleAt(f, from)
		if f == nil {
			return nil
		}
		if at := slices.IndexFunc(f.outline.declarations, (*declaration).isDefaultExport); at >= 0 {
			return f.outline.declarations[at]
		}
		from = f.outline.defaultExport.from
	}
	return nil
}

// moduleAt gives the parsed file that a relative import of another leads to, or nil.
func (r *resolver) moduleAt(user *file, from string) *file {
	if !strings.HasPrefix(from, ".") {
		return nil
	}
	key := path.Join(user.dir(), from)
	if _, known := r.scripts[key]; !known {
		files := r.filesWhere(func(f *file) bool { return f.language.family == javascript && r.leadsTo(user, imported{path: from}, f) })
		r.scripts[key] = r.afford(files[:min(len(files), 1)], false)
	}
	if len(r.scripts[key]) == 0 {
		return nil
	}
	return r.scripts[key][0]
}

// namesOwnModule reports whether a word is what a file calls another of the project's JavaScript modules.
func namesOwnModule(f *file, word string) bool {
	return slices.ContainsFunc(f.outline.imports, func(i imported) bool { return i.alias == word && strings.HasPrefix(i.path, ".") })
}
