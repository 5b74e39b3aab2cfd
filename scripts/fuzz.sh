#!/bin/sh
# Runs each fuzz target for the given time. "go test" alone runs only their seeds.
set -eu
cd "$(dirname "$0")/.."
git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=: read -r file declaration; do
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "${1:-10s}" -fuzzminimizetime 1s
done
