package replay

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

func TestACompactionKnowsWhatEachKindOfPointerNeeds(t *testing.T) {
	source := testkit.Source("cart", 10)
	patch := "*** Begin Patch\n*** Add File: shop/cart.go\n+" + strings.ReplaceAll(source, "\n", "\n+") + "\n*** End Patch"
	for _, c := range []struct {
		name    string
		earlier testkit.Object
		command string
		where   string
	}{
		{"the same command", testkit.Exec("a", "make check"), "make check", notice.ForCommand},
		{"the same file", testkit.Exec("a", "cat shop/cart.go"), "head -90 shop/cart.go", notice.ForFile("shop/cart.go")},
		{"other options", testkit.Exec("a", "gh pr view 12"), "gh pr view 12 --comments", notice.ForStem("gh pr view 12")},
		{"a written file", testkit.Call("a", "apply_patch", testkit.Object{"input": patch}), "cat shop/cart.go", notice.WrittenTo("shop/cart.go")},
		{"a patch", testkit.Call("a", "apply_patch", testkit.Object{"input": patch}), "git diff", notice.PatchTo("shop/cart.go")},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "request.json")
			body := testkit.JSON(testkit.Object{"model": "m", "input": []testkit.Object{
				c.earlier, testkit.Output("a", source),
				testkit.Exec("b", "cat other.go"), testkit.Output("b", source),
				testkit.Exec("c", c.command), testkit.Output("c", notice.Pointer(notice.Pointed{Lines: 20, Where: c.where})),
			}})
			if err := os.WriteFile(file, []byte(body), 0o600); err != nil {
				t.Fatal(err)
			}
			document, err := agents.Formats().Load(file)
			if err != nil {
				t.Fatal(err)
			}
			env := service.Open(paths.Under(t.TempDir()))
			defer env.Close()
			compaction, err := PlanCompaction(t.Context(), env, document)
			if err != nil {
				t.Fatal(err)
			}
			if got := compaction.History.Pairs[2].PointsAt; !slices.Equal(got, []int{0}) {
				t.Errorf("the pointer is taken to need the results %v, want the first alone", got)
			}
		})
	}
}
