package symbols

import "bytes"

// A goSkimmer follows Go's tokens closely enough to tell exactly which words are declared,
// and where a large file can be divided. That keeps common words such as err from costing a parse.
type goSkimmer struct {
	words
	source []byte

	keyword  string // of the top-level declaration that it is in
	depth    int    // of brackets of any kind
	grouped  bool   // the declaration is a list in parentheses
	named    bool   // the function, or this line of the list, has had its names
	hasIface bool   // the declaration has an interface in it
	previous byte   // the last token: itself, 'k' for the keyword, or 'w' for another word
}

// Go source is parsed in pieces of about this size, since a tree takes forty times the room of its text.
const pieceBytes = 48 << 10

func skimGo(source []byte) words {
	g := goSkimmer{words: newWords(len(source)), source: source, previous: '\n'}
	for at := 0; at < len(source); {
		switch c := source[at]; {
		case c == ' ' || c == '\t' || c == '\r':
			at++
		case isWordByte[c]:
			end, hash := g.mention(source, at)
			g.word(at, end, hash)
			at = end
		case c == '/' && bytes.HasPrefix(source[at:], []byte("//")):
			at = skipPast(source, at, "\n")
			g.punctuation('\n')
		case c == '/' && bytes.HasPrefix(source[at:], []byte("/*")):
			at = skipPast(source, at+2, "*/")
		case c == '`':
			at = skipPast(source, at+1, "`")
			g.previous = c
		case c == '"' && g.keyword == "":
			at++ // the words of an import path count as mentioned, since an alias hides the package's name
		case c == '"' || c == '\'':
			for at++; at < len(source) && source[at] != c && source[at] != '\n'; at++ {
				if source[at] == '\\' {
					at++
				}
			}
			at++
			g.previous = c
		default:
			g.punctuation(c)
			at++
		}
	}
	return g.sorted()
}

func skipPast(source []byte, from int, closing string) int {
	if at := bytes.Index(source[from:], []byte(closing)); at >= 0 {
		return from + at + len(closing)
	}
	return len(source)
}

func (g *goSkimmer) punctuation(c byte) {
	switch c {
	case '(', '[', '{':
		g.grouped = g.grouped || c == '(' && g.previous == 'k' && g.keyword != "func"
		g.depth++
	case ')', ']', '}':
		g.depth = max(0, g.depth-1)
	case '=':
		g.named = true
	case '\n', ';':
		if g.previous == ',' || g.previous == 'k' {
			return // the list goes on
		}
		g.named = g.named && g.keyword == "func"
		c = '\n'
	}
	g.previous = c
}

func (g *goSkimmer) word(start, end int, hash wordHash) {
	previous, word := g.previous, g.source[start:end]
	g.previous = 'w'
	// A keyword in the first column also ends a declaration that an edit has left open.
	if atMargin := start == 0 || g.source[start-1] == '\n'; atMargin || g.depth == 0 && previous == '\n' {
		if keyword := string(word); keyword == "func" || keyword == "type" || keyword == "var" || keyword == "const" {
			if atMargin && g.depth == 0 && start-g.lastPieceStart() >= pieceBytes {
				g.pieceStarts = append(g.pieceStarts, start)
			}
			g.keyword = keyword
			g.depth = 0
			g.grouped = false
			g.named = false
			g.hasIface = false
			g.previous = 'k'
			return
		}
	}
	switch {
	case g.keyword == "func":
		if g.depth == 0 && !g.named {
			g.named = true
			g.declare(hash)
		}
	case string(word) == "interface":
		g.hasIface = true
	case g.depth == 0 || g.depth == 1 && g.grouped:
		if !g.named && (previous == 'k' || previous == ',' || g.depth == 1 && (previous == '\n' || previous == '(')) {
			g.declare(hash)
		}
	case g.hasIface && (previous == '\n' || previous == '{') && firstVisible(g.source[end:]) == '(':
		g.declare(hash)
	}
}

func (g *goSkimmer) lastPieceStart() int {
	if len(g.pieceStarts) == 0 {
		return 0
	}
	return g.pieceStarts[len(g.pieceStarts)-1]
}
