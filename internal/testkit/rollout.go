package testkit

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// CodexRollout makes up a Codex transcript in which some sources are read, and then the tests are run so many times.
func CodexRollout(runs int, sources ...string) string {
	var file strings.Builder
	write := func(kind string, payload Object) {
		file.WriteString(JSON(Object{"timestamp": time.Now().UTC().Format(time.RFC3339), "type": kind, "payload": payload}) + "\n")
	}
	say := func(role, kind, text string) {
		write("response_item", Object{"type": "message", "role": role, "content": []Object{{"type": kind, "text": text}}})
	}
	write("session_meta", Object{"id": "made-up", "cwd": "/code/shop"})
	write("turn_context", Object{"model": "gpt-6.1-sol"})
	say("user", "input_text", "Mend the failing test.")
	for n, source := range sources {
		call := fmt.Sprint("read", n)
		write("response_item", Exec(call, fmt.Sprintf("cat part%d.go", slices.Index(sources, source))))
		write("response_item", Output(call, source))
	}
	for n := range runs {
		call := fmt.Sprint("call", n)
		write("response_item", Exec(call, fmt.Sprint("pytest tests/part", n)))
		write("response_item", Output(call, strings.ReplaceAll(TestLog(300+n), "test_parse", fmt.Sprint("test_part", n))))
	}
	say("assistant", "output_text", "Done.")
	return file.String()
}
