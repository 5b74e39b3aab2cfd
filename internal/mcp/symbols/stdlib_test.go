//go:build cgo

package symbols

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func goSource(t testing.TB) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

func open(t testing.TB, folder string) *Project {
	p, err := Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSpansAgreeWithGoParserOnNetHTTP(t *testing.T) {
	p := open(t, filepath.Join(goSource(t), "net", "http"))
	if err := p.update(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := p.load(t.Context(), p.files, false); err != nil {
		t.Fatal(err)
	}
	functions := 0
	for _, f := range p.filesWhere(func(f *file) bool { return f.language == goLanguage }) {
		positions := token.NewFileSet()
		tree, err := parser.ParseFile(positions, filepath.Join(p.root, f.path), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, node := range tree.Decls {
			function, ok := node.(*ast.FuncDecl)
			if !ok {
				continue
			}
			functions++
			start, end := positions.PositionFor(function.Pos(), false), positions.PositionFor(function.End(), false)
			want := [4]int{start.Line, end.Line, start.Offset, end.Offset}
			symbol := fmt.Sprintf("%s:%s:%d", f.path, function.Name.Name, start.Line)
			d, err := p.find(t.Context(), symbol)
			if err != nil {
				t.Errorf("%s: %v", symbol, err)
			} else if got := [4]int{d.startLine, d.endLine, d.start, d.end}; got != want {
				t.Errorf("%s has lines and bytes %v, want %v", symbol, got, want)
			}
		}
	}
	t.Logf("compared %d functions", functions)
	if functions < 2000 {
		t.Errorf("net/http has only %d functions", functions)
	}
}

// EVEREST_SKIM_TREE names a larger tree to try, in any of the languages.
func TestTheSkimMissesNoDeclaration(t *testing.T) {
	folder := os.Getenv("EVEREST_SKIM_TREE")
	if folder == "" {
		folder = filepath.Join(goSource(t), "go", "types")
	}
	p := open(t, folder)
	if err := p.update(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := p.load(t.Context(), p.files, false); err != nil {
		t.Fatal(err)
	}
	count := 0
	for _, f := range p.files {
		for _, d := range f.outline.declarations {
			count++
			if d.kind != kindTest && !d.damaged && !f.words.mayDeclare(hashOf(d.name)) {
				t.Errorf("%s:%d: the skim missed the %s %q", f.path, d.startLine, d.kind, d.name)
			}
		}
	}
	t.Logf("%d declarations in %d files", count, len(p.files))
	if count == 0 {
		t.Error("there were no declarations")
	}
}

func reportUsage(b *testing.B, before unix.Rusage) {
	after := usage()
	cpu := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
	b.ReportMetric(float64(cpu)/1e6/float64(b.N), "cpu-ms/op")
	peak := float64(after.Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peak /= 1024
	}
	b.ReportMetric(peak, "peak-MB")
}

func usage() (u unix.Rusage) {
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // it cannot fail for this process
	return u
}

func BenchmarkFirstSnippet(b *testing.B) {
	source, before := goSource(b), usage()
	for b.Loop() {
		if _, err := open(b, source).Snippet(b.Context(), "http.Server.Serve"); err != nil {
			b.Fatal(err)
		}
	}
	reportUsage(b, before)
}

// Every call has to parse: what was parsed for the one before is dropped.
func BenchmarkLaterSnippet(b *testing.B) {
	symbols := []string{
		"Server.Serve", "net/http.Get", "json.Unmarshal", "mallocgc", "fmt.Sprintf", "strings.Builder.Grow", "http2Framer.ReadFrame",
		"String", "New", "Error", "err", "main", "x_cgo_init", "noSuchSymbol", "rewriteValueAMD64_OpAMD64ADDQ", "runtime/proc.go:schedule",
	}
	p := open(b, goSource(b))
	if err := p.update(b.Context()); err != nil {
		b.Fatal(err)
	}
	times, before := map[string][]time.Duration{}, usage()
	for i := 0; b.Loop(); i++ {
		for _, f := range p.files {
			f.outline = nil
		}
		symbol, start := symbols[i%len(symbols)], time.Now()
		_, _ = p.Snippet(b.Context(), symbol) // some are ambiguous or absent on purpose
		times[symbol] = append(times[symbol], time.Since(start))
	}
	var slowest time.Duration
	for symbol, samples := range times {
		slices.Sort(samples)
		slowest = max(slowest, samples[len(samples)/2])
		if testing.Verbose() {
			b.Log(symbol, samples[len(samples)/2])
		}
	}
	b.ReportMetric(slowest.Seconds()*1000, "slowest-symbol-ms")
	reportUsage(b, before)
}

func BenchmarkImpactAndTrace(b *testing.B) {
	source, before := goSource(b), usage()
	for b.Loop() {
		p := open(b, source)
		if _, err := p.Impact(b.Context(), "fmt.Sprintf"); err != nil {
			b.Fatal(err)
		}
		if _, err := p.Trace(b.Context(), "net/http.Get", "Transport.dialConn"); err != nil {
			b.Fatal(err)
		}
	}
	reportUsage(b, before)
}
