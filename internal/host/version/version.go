// Package version holds what the build stamps into the programs, with -ldflags.
package version

var (
	// Number is the release, as X.Y.Z.
	Number = "0.1.0"
	// ReleaseURL is where updates come from. A build with none contacts nobody.
	ReleaseURL string
	// PublicKey is an Ed25519 key in base64. A build that has one accepts only signed updates.
	PublicKey string
)
