#!/bin/sh
# Builds both programs for a release: build.sh FOLDER [FLAG OF GO BUILD...]
# On a Mac each of them runs on both processors.
set -eu
cd "$(dirname "$0")/.."
out=$1
shift

if [ "$(uname -s)" != Darwin ]; then
  exec go build "$@" -o "$out/" ./cmd/everest ./cmd/everest-desktop
fi

export MACOSX_DEPLOYMENT_TARGET=12.0
# Go switches cgo off for the processor that is not this machine's.
export CGO_ENABLED=1
for processor in arm64 amd64; do
  GOARCH=$processor go build "$@" -o "$out/$processor/" ./cmd/everest ./cmd/everest-desktop
done
for program in everest everest-desktop; do
  lipo -create -output "$out/$program" "$out/arm64/$program" "$out/amd64/$program"
done
