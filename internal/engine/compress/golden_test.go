package compress

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var (
	repeatBlock = regexp.MustCompile(`(?s)<<(\d+)-(\d+)[|\n](.*?)>>\n?`)
	nouns       = strings.Fields("cart order invoice stock coupon address parcel refund ledger voucher payout tariff vendor")
)

// writeOut writes out "<<A-B|text>>" for each number from A to B. In text, #N is
// the number and #W a word. "␛" is the escape character.
func writeOut(input string) string {
	return strings.ReplaceAll(repeatBlock.ReplaceAllStringFunc(input, func(block string) string {
		match := repeatBlock.FindStringSubmatch(block)
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		var text strings.Builder
		for n := first; n <= last; n++ {
			text.WriteString(strings.NewReplacer("#N", strconv.Itoa(n), "#W", nouns[n%len(nouns)]).Replace(match[3]))
		}
		return text.String()
	}), "␛", "\x1b")
}

// sentIfAnyGapPaid lets the golden inputs be short enough to read.
func sentIfAnyGapPaid(t *testing.T, in Input) string {
	t.Helper()
	result := shortenWith(in, passes, 1)
	if result.Parts == nil {
		t.Fatalf("unchanged, as %s: %v", result.Verdict, result.Err)
	}
	return result.Parts[0]
}

// Each file's comment is the command. "keep" lists what must survive any change
// of wording, and "sent" is exactly what the model gets.
func TestGolden(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no golden files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			parts := map[string]string{}
			for _, part := range archive.Files {
				parts[part.Name] = string(part.Data)
			}
			in := input(string(archive.Comment), writeOut(parts["output"]))
			in.Goal = parts["goal"]
			got := sentIfAnyGapPaid(t, in)
			for need := range strings.Lines(parts["keep"]) {
				if !strings.Contains(got, strings.TrimSuffix(need, "\n")) {
					t.Errorf("lost %q", need)
				}
			}
			if last := &archive.Files[len(archive.Files)-1]; *update {
				last.Data = []byte(got)
				_ = os.WriteFile(file, txtar.Format(archive), 0o644)
			} else if got != string(last.Data) {
				t.Errorf("got\n%s", got)
			}
		})
	}
}

func TestWhatIsNeededWholeStaysWhole(t *testing.T) {
	for command, output := range map[string]string{
		"rg -n getenv":       "<<1-80|a#N.go:#N:\tvalue := getenv(\"SHOP_#N_URL\")\n>>",
		"ls":                 "<<1-140|#W_#N.go\n>>",
		"git diff":           "diff --git a/a.go b/a.go\n@@ -1,0 +1,90 @@\n<<1-90|+\tcheck(#N)\n>>",
		"git diff -- go.sum": "diff --git a/go.sum b/go.sum\n@@ -1,0 +1,90 @@\n<<1-90|+example.com/m v1.#N h1:x\n>>",
		"./list-checks":      "<<1-40|{\"name\":\"check #N\",\"state\":\"passed\",\"link\":\"https://ci.test/#N\"}\n>>",
		"./advise":           "Use this:\n```json\n{\n<<1-90|  \"#W#N\": true,\n>>  \"last\": 1\n}\n```\n",
	} {
		if result := Shorten(input(command, writeOut(output))); result.Err != nil || len(result.Gaps) > 0 {
			t.Errorf("%s: %v\n%.600s", command, result.Err, result.Parts)
		}
	}
}
