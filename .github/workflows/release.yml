# A tag vX.Y.Z builds every system's files and publishes them as one release.
# To sign it, set the variable RELEASE_PUBLIC_KEY and the secret RELEASE_KEY; see docs/packaging.md.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  RELEASE_URL: ${{ vars.RELEASE_URL || format('{0}/{1}/releases/latest/download', github.server_url, github.repository) }}
  PUBLIC_KEY: ${{ vars.RELEASE_PUBLIC_KEY }}

jobs:
  pack:
    strategy:
      matrix:
        # The oldest Linux decides which C library the programs need.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          check-latest: true
      - run: scripts/tools.sh gui
      - run: go test ./installer ./updater ./shellint
      - run: make pack VERSION="${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/everest_*
          if-no-files-found: error

  publish:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          check-latest: true
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums, signatures and manifest
        env:
          RELEASE_KEY: ${{ secrets.RELEASE_KEY }}
        run: |
          if [ -n "$RELEASE_KEY" ]; then
            export KEY_FILE="$RUNNER_TEMP/release.key"
            (umask 077 && printenv RELEASE_KEY >"$KEY_FILE")
          fi
          make index VERSION="${GITHUB_REF_NAME#v}"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
