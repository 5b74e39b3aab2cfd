// Everest shortens a coding agent's tool output before the model sees it.
package main

import (
	"os"

	"everestagi.com/everest/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
