package redact

import (
	"fmt"
	"runtime"
)

// Panic describes a recovered panic without its value, which might hold tool output.
func Panic(failure any) error {
	if err, ok := failure.(runtime.Error); ok {
		return fmt.Errorf("panic: %w", err)
	}
	return fmt.Errorf("panic with a %T", failure)
}
