//go:build cgo

package symbols

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	sitter "github.com/smacker/go-tree-sitter"
	cgrammar "github.com/smacker/go-tree-sitter/c"
	gogrammar "github.com/smacker/go-tree-sitter/golang"
	javagrammar "github.com/smacker/go-tree-sitter/java"
	jsgrammar "github.com/smacker/go-tree-sitter/javascript"
	pythongrammar "github.com/smacker/go-tree-sitter/python"
	rustgrammar "github.com/smacker/go-tree-sitter/rust"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"
)

// Available reports whether this build has the parsers.
const Available = true

// Error recovery can be very slow on a file that is not what its name says.
// So each parse has a time limit, which is several times what real source of its size needs.
func timeLimit(source []byte) time.Duration {
	const slowestBytesPerSecond = 1 << 20
	return 2*time.Second + time.Duration(len(source))*time.Second/slowestBytesPerSecond
}

// One large tree is held at a time, to bound memory.
const largeBytes = 512 << 10

var largeTree sync.Mutex

// In a query, a capture named for a kind is a declaration, and @name its name. @receiver and @owner
// qualify it, @declarator is a C declarator round the name, and @import is an imported path.
// @alias names a whole import, and @local one @original name of it. @default is what a module itself stands for.
//
//go:embed queries
var queries embed.FS

// A grammar compiles its queries on first use, which takes tens of milliseconds.
type grammar struct {
	language            func() *sitter.Language
	declarations, names func() *sitter.Query
}

var grammars = map[string]grammar{
	"go":         newGrammar(gogrammar.GetLanguage, "identifier field_identifier type_identifier", "go"),
	"python":     newGrammar(pythongrammar.GetLanguage, "identifier", "python"),
	"javascript": newGrammar(jsgrammar.GetLanguage, scriptNames, "script", "javascript"),
	"typescript": newGrammar(typescript.GetLanguage, scriptNames+" type_identifier", "script", "typescript"),
	"tsx":        newGrammar(tsx.GetLanguage, scriptNames+" type_identifier", "script", "typescript"),
	"rust":       newGrammar(rustgrammar.GetLanguage, "identifier field_identifier type_identifier", "rust"),
	"java":       newGrammar(javagrammar.GetLanguage, "identifier type_identifier", "java"),
	"c":          newGrammar(cgrammar.GetLanguage, "identifier field_identifier type_identifier preproc_arg", "c"),
}

const scriptNames = "identifier property_identifier private_property_identifier shorthand_property_identifier"

func newGrammar(language func() *sitter.Language, nameNodes string, queryFiles ...string) grammar {
	compile := func(text []byte) *sitter.Query {
		query, err := sitter.NewQuery(text, language())
		if err != nil {
			panic(fmt.Sprintf("the embedded query %v is wrong: %v", queryFiles, err))
		}
		return query
	}
	return grammar{
		language: language,
		declarations: sync.OnceValue(func() *sitter.Query {
			var text []byte
			for _, name := range queryFiles {
				part, _ := queries.ReadFile("queries/" + name + ".scm") // embedded
				text = append(text, part...)
			}
			return compile(text)
		}),
		names: sync.OnceValue(func() *sitter.Query {
			return compile([]byte("[(" + strings.ReplaceAll(nameNodes, " ", ") (") + ")] @name"))
		}),
	}
}

// parse outlines a file, or only those of its pieces that are wanted. It accepts
// a partial tree: real C seldom parses without an error.
func parse(f *file, source []byte, withUses bool, wanted func(piece []byte) bool) *outline {
	g := grammars[f.language.grammar]
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(g.language())
	o := &outline{hasUses: withUses}
	start, lines := 0, 0
	for _, end := range append(slices.Clip(f.words.pieceStarts), len(source)) {
		if piece := source[start:end]; !f.tooSlow && (wanted == nil || wanted(piece)) {
			parser.SetOperationLimit(int(timeLimit(piece).Microseconds()))
			o.add(g.parsePiece(parser, f, piece, withUses), start, lines)
		}
		lines += bytes.Count(source[start:end], []byte("\n"))
		start = end
	}
	return o
}

func (g grammar) parsePiece(parser *sitter.Parser, f *file, source []byte, withUses bool) (o outline) {
	if len(source) > largeBytes {
		largeTree.Lock()
		defer largeTree.Unlock()
	}
	tree, err := parser.ParseCtx(context.Background(), nil, source)
	if err != nil {
		f.tooSlow = true
		return o
	}
	defer tree.Close()
	if defeatsQueries(tree) {
		f.tooSlow = true
		return o
	}

	var found []*declaration
	originals := map[string]string{} // by the names that this file gives them
	eachMatch(g.declarations(), tree, func(captures []sitter.QueryCapture) {
		nodes := map[string]*sitter.Node{}
		for _, capture := range captures {
			nodes[g.declarations().CaptureNameForId(capture.Index)] = capture.Node
		}
		text := func(capture string) string {
			if nodes[capture] == nil {
				return ""
			}
			return nodes[capture].Content(source)
		}
		switch {
		case nodes["package"] != nil:
			o.goPackage = text("package")
		case nodes["default"] != nil:
			if nodes["exports"] == nil || text("exports") == "module.exports" {
				o.defaultExport = exportOf(nodes["default"], source)
			}
		case nodes["local"] != nil:
			if nodes["callee"] == nil || text("callee") == "require" {
				originals[text("local")] = text("original")
			}
		case nodes["import"] == nil:
			if d := declarationOf(f, source, nodes, text); d != nil {
				found = append(found, d)
			}
		case nodes["callee"] == nil || text("callee") == "require":
			o.imports = append(o.imports, imported{strings.Trim(text("import"), "\"'`<>"), text("alias"), nodes["namespace"] != nil})
		}
	})
	o.declarations = nest(found, source)
	if withUses {
		o.uses = usesIn(g, tree, source, found)
	}
	for i, u := range o.uses {
		if original := originals[u.name]; original != "" && u.qualifier == "" {
			o.uses[i].name = original
		}
	}
	return o
}

// exportOf tells what the value of "module.exports" or "export default" is.
func exportOf(value *sitter.Node, source []byte) (export defaultExport) {
	switch name := value.ChildByFieldName("name"); {
	case name != nil:
		export.name = name.Content(source)
	case value.Type() == "identifier":
		export.name = value.Content(source)
	case value.Type() == "arrow_function" || value.Type() == "function_expression":
		export.name = "exports"
	case isRequire(value, source):
		export.from = strings.Trim(value.ChildByFieldName("arguments").Content(source), "()\"'`")
	}
	return export
}

func isRequire(node *sitter.Node, source []byte) bool {
	return node != nil && node.Type() == "call_expression" && node.ChildByFieldName("function").Content(source) == "require"
}

// onlyImports reports whether a variable is just a name for a module or for one of its members.
func onlyImports(declarator *sitter.Node, source []byte) bool {
	value := declarator.ChildByFieldName("value")
	if value != nil && value.Type() == "member_expression" {
		value = value.ChildByFieldName("object")
	}
	return isRequire(value, source)
}

// defeatsQueries is true of a tree on which a query, which cannot be interrupted, would take minutes: one with more
// levels than 16 bits can count, or with a long row of punctuation, as brackets that are never closed leave.
// A small node cannot hold either, so only the large ones are entered.
func defeatsQueries(tree *sitter.Tree) bool {
	const maxLevels, maxPunctuation, smallNodeBytes = 10_000, 10_000, 10_000
	cursor := sitter.NewTreeCursor(tree.RootNode())
	defer cursor.Close()
	level := 0
	punctuation := 0 // nodes in a row
	for level < maxLevels && punctuation < maxPunctuation {
		node := cursor.CurrentNode()
		punctuation++
		if node.IsNamed() {
			punctuation = 0
		}
		if node.EndByte()-node.StartByte() > smallNodeBytes && cursor.GoToFirstChild() {
			level++
			continue
		}
		for !cursor.GoToNextSibling() {
			if !cursor.GoToParent() {
				return false
			}
			level--
		}
	}
	return true
}

func eachMatch(query *sitter.Query, tree *sitter.Tree, visit func([]sitter.QueryCapture)) {
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	cursor.Exec(query, tree.RootNode())
	for match, ok := cursor.NextMatch(); ok; match, ok = cursor.NextMatch() {
		visit(match.Captures)
	}
}

// Unicode classes would add half a millisecond to the start of every command.
const wordPattern = `(?:\w|[^[:ascii:]])+`

var (
	goReceiver = regexp.MustCompile(`^\(\s*(?:(` + wordPattern + `)[\s*]+)?[\s*(]*(` + wordPattern + `)`)
	typeName   = regexp.MustCompile(`(` + wordPattern + `)\W*?(?:<|$)`)
	kinds      = []kind{kindFunction, kindMethod, kindSignature, kindType, kindModule, kindValue, kindMacro, kindTest, kindScope}
)

func declarationOf(f *file, source []byte, nodes map[string]*sitter.Node, text func(string) string) *declaration {
	d := &declaration{file: f, kind: kinds[slices.IndexFunc(kinds, func(k kind) bool { return nodes[string(k)] != nil })]}
	node, name := nodes[string(d.kind)], nodes["name"]
	if declarator := nodes["declarator"]; declarator != nil {
		var isFunction bool
		name, isFunction = declaredBy(declarator)
		if isFunction && d.kind == kindValue {
			d.kind = kindSignature
		}
	}
	if name == nil || name.StartByte() == name.EndByte() || d.kind == kindValue && onlyImports(node, source) {
		return nil
	}
	d.name = name.Content(source)
	d.nameAt = int(name.StartByte())
	d.damaged = node.HasError()
	d.member = d.kind == kindMethod
	if private, found := strings.CutPrefix(d.name, "#"); found {
		d.name = private
	}
	switch {
	case d.kind == kindTest && text("callee") != "it" && text("callee") != "test":
		return nil
	case d.kind == kindScope:
		if match := typeName.FindStringSubmatch(d.name); match != nil {
			d.name = match[1]
		}
	case nodes["receiver"] != nil:
		if match := goReceiver.FindStringSubmatch(text("receiver")); match != nil {
			d.self, d.scope = match[1], match[2]
		}
	case nodes["owner"] != nil:
		if owner := strings.TrimSuffix(text("owner"), ".prototype"); owner != "exports" && owner != "module.exports" && owner != "module" {
			d.scope = owner
			d.member = true
		}
	}
	first, last := widen(node, f.language.family)
	d.start = int(first.StartByte())
	d.startLine = int(first.StartPoint().Row) + 1
	// A C directive ends after its newline.
	d.end = len(bytes.TrimRight(source[:last.EndByte()], " \t\r\n"))
	d.endLine = int(last.EndPoint().Row) + 1 - bytes.Count(source[d.end:last.EndByte()], []byte("\n"))
	return d
}

// declaredBy finds the name inside a C declarator.
func declaredBy(node *sitter.Node) (name *sitter.Node, isFunction bool) {
	for node != nil && strings.HasSuffix(node.Type(), "declarator") {
		inner := node.ChildByFieldName("declarator")
		if inner == nil {
			inner = node.NamedChild(0)
		}
		if node.Type() != "parenthesized_declarator" {
			isFunction = node.Type() == "function_declarator"
		}
		node = inner
	}
	return node, isFunction
}

// widen takes in what belongs to a declaration but is outside its node: export, decorators and attributes.
func widen(node *sitter.Node, f family) (first, last *sitter.Node) {
	if f != python && f != javascript && f != rust {
		return node, node
	}
	for parent := node.Parent(); parent != nil && f != rust; parent = node.Parent() {
		wrapper := parent.Type()
		alone := (wrapper == "lexical_declaration" || wrapper == "variable_declaration") && parent.NamedChildCount() == 1
		if !alone && wrapper != "decorated_definition" && wrapper != "export_statement" && wrapper != "ambient_declaration" {
			break
		}
		node = parent
	}
	first = node
	for before := node.PrevNamedSibling(); before != nil; before = before.PrevNamedSibling() {
		if before.Type() != "attribute_item" && before.Type() != "decorator" {
			break
		}
		first = before
	}
	return first, node
}

func usesIn(g grammar, tree *sitter.Tree, source []byte, declarations []*declaration) (uses []use) {
	declaredAt := map[int]bool{}
	for _, d := range declarations {
		declaredAt[d.nameAt] = d.kind != kindScope
	}
	interned := map[string]string{}
	intern := func(word []byte) string {
		text, known := interned[string(word)]
		if !known {
			text = string(word)
			interned[text] = text
		}
		return text
	}
	line, counted := 1, 0
	eachMatch(g.names(), tree, func(captures []sitter.QueryCapture) {
		start := int(captures[0].Node.StartByte())
		end := int(captures[0].Node.EndByte())
		if start < counted || start == end || declaredAt[start] {
			return
		}
		// A node is one word, except for the body of a C macro.
		for start < end {
			wordEnd := start
			for wordEnd < end && isWordByte[source[wordEnd]] {
				wordEnd++
			}
			if wordEnd > start {
				line += bytes.Count(source[counted:start], []byte("\n"))
				counted = start
				u := useAt(source, start, wordEnd, intern)
				u.line = int32(line)
				uses = append(uses, u)
			}
			start = wordEnd + 1
		}
	})
	return uses
}
