package symbols

import (
	"path"
	"slices"
	"strings"
)

// Source of one family can use names from other files of that family.
type family int

const (
	golang family = iota
	python
	javascript // and TypeScript
	rust
	java
	clang
)

type language struct {
	grammar string
	family  family
	// keywords come right before a declared name.
	keywords []string
}

var (
	scriptKeywords = []string{"function", "class", "const", "let", "var", "interface", "type", "enum", "namespace", "module"}
	rustKeywords   = []string{"fn", "struct", "enum", "union", "trait", "type", "const", "static", "mut", "mod", "macro_rules"}

	goLanguage         = &language{"go", golang, nil}
	pythonLanguage     = &language{"python", python, []string{"def", "class"}}
	javascriptLanguage = &language{"javascript", javascript, scriptKeywords}
	typescriptLanguage = &language{"typescript", javascript, scriptKeywords}
	tsxLanguage        = &language{"tsx", javascript, scriptKeywords}
	rustLanguage       = &language{"rust", rust, rustKeywords}
	javaLanguage       = &language{"java", java, []string{"class", "interface", "enum", "record"}}
	cLanguage          = &language{"c", clang, []string{"struct", "union", "enum", "define"}}
)

const languageNames = "Go, Python, JavaScript, TypeScript, Rust, Java and C"

// languageOf gives nil for a file that is not source, or is minified.
func languageOf(name string) *language {
	switch path.Ext(name) {
	case ".go":
		return goLanguage
	case ".py", ".pyi":
		return pythonLanguage
	case ".js", ".jsx", ".mjs", ".cjs":
		if !strings.Contains(name, ".min.") {
			return javascriptLanguage
		}
	case ".ts", ".mts", ".cts":
		return typescriptLanguage
	case ".tsx":
		return tsxLanguage
	case ".rs":
		return rustLanguage
	case ".java":
		return javaLanguage
	case ".c", ".h":
		return cLanguage
	}
	return nil
}

// A rank orders files by how likely a question is to be about them.
type rank int

const (
	productCode rank = iota
	testCode
	borrowedCode // vendored code and test data
)

func rankOf(filePath string) rank {
	folders := strings.Split(path.Dir(filePath), "/")
	within := func(names ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(names, folder) })
	}
	extension := path.Ext(filePath)
	stem := strings.TrimSuffix(path.Base(filePath), extension)
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(stem, suffix) })
	}
	switch {
	case within("vendor", "third_party", "testdata"):
		return borrowedCode
	case endsIn("_test"):
		return testCode
	case extension == ".go":
		return productCode
	case within("test", "tests", "__tests__"), endsIn(".test", ".spec"), strings.HasPrefix(stem, "test_"), stem == "tests", stem == "conftest",
		extension == ".java" && endsIn("Test", "Tests"):
		return testCode
	}
	return productCode
}
