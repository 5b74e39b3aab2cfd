package unwrap

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
)

func TestWhatAPatchWrote(t *testing.T) {
	body := "@@\n kept\n-removed\n" + strings.Repeat("+added\n", 12) + "+last"
	patch := "*** Begin Patch\n*** Update File: shop/cart.go\n" + body + "\n*** Add File: short.go\n+package shop\n*** End Patch"
	want := []string{"@@\nkept\n-removed\n" + strings.Repeat("added\n", 12) + "last", body}
	for form, arguments := range map[string]string{
		"bare":   patch,
		"JSON":   `{"patchText":` + strconv.Quote(patch) + `}`,
		"script": "const patch = " + strconv.Quote(patch) + "; text(await tools.apply_patch(patch))",
	} {
		written := Written(command.Call{Name: "apply_patch", Arguments: arguments})
		if len(written) != 1 || !written[0].Subject.HasFile("shop/cart.go") || !slices.Equal(written[0].Texts, want) {
			t.Errorf("%s: %+v", form, written)
		}
	}
}

func TestWrappingThatSaysNothingNewGoes(t *testing.T) {
	edit := command.Call{Name: "Edit", Arguments: `{"file_path":"/home/dev/work/shop/internal/cart.go"}`}
	shell := command.Call{Name: "Bash", Arguments: `{"command":"./save"}`}
	script := command.Call{Name: "exec", Arguments: `let {output, ...rest} = await tools.exec_command({cmd: "ls"}); text(rest); text(output)`}
	const receipt = "The file /home/dev/work/shop/internal/cart.go has been updated successfully."
	for _, c := range []struct {
		call       command.Call
		text, want string
	}{
		{edit, receipt, "The file cart.go has been updated successfully."},
		{shell, receipt, receipt},
		{script, `{"chunk_id":"5f2a","wall_time_seconds":0.2,"exit_code":1,"original_token_count":7}` + "\na.go\n", `{"exit_code":1}` + "\na.go\n"},
	} {
		parts := []string{c.text}
		result := compress.Shorten(compress.Input{Parts: parts, Sections: Result(ParseCall(c.call), parts)})
		if result.Parts != nil {
			parts = result.Parts
		}
		if result.Err != nil || parts[0] != c.want {
			t.Errorf("%s: %q, %v", c.call.Name, parts[0], result.Err)
		}
	}
}
