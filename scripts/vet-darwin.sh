#!/bin/sh
# Type-checks the macOS build without a Mac. Two of Fyne's macOS files need cgo even
# under its "ci" tag, so a copy of Fyne uses their portable twins instead.
set -eu
cd "$(dirname "$0")/.."
go mod download fyne.io/fyne/v2
# A fixed place, so that Go's build cache knows it again.
copy=$(pwd -P)/.tools/fyne-$(go list -m -f '{{.Version}}' fyne.io/fyne/v2)
if [ ! -e "$copy/.ready" ]; then
  mkdir -p "$copy"
  cp -Rf "$(go list -m -f '{{.Dir}}' fyne.io/fyne/v2)/." "$copy"
  chmod -R u+w "$copy"
  for file in "$copy/internal/widget/scroller_behavior" "$copy/internal/app/theme"; do
    rm "$file"_darwin.*
    grep -v '^//go:build' "${file}_other.go" >"${file}_darwin.go"
    rm "${file}_other.go"
  done
  touch "$copy/.ready"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp go.mod go.sum "$work"
go mod edit -replace "fyne.io/fyne/v2=$copy" "$work/go.mod"
CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet -modfile "$work/go.mod" -tags ci ./...
