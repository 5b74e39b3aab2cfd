// Everest-desktop is Everest's tray: the switch, the savings and the standing proxy.
package main

import (
	"os"

	"everestagi.com/everest/app/native"
)

func main() { os.Exit(native.Main(os.Args[1:])) }
