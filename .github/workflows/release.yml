# A tag vX.Y.Z builds every system's files and publishes them as one release.
# docs/releasing.md lists the variables and secrets that sign and notarise it.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  RELEASE_URL: ${{ vars.RELEASE_URL || format('{0}/{1}/releases/latest/download', github.server_url, github.repository) }}
  VERSION_URL: ${{ format('{0}/{1}/releases/download/{2}', github.server_url, github.repository, github.ref_name) }}
  PUBLIC_KEY: ${{ vars.RELEASE_PUBLIC_KEY }}

jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Built on the runner itself, the programs would need a newer C library than many users have.
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git make
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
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

  macos:
    runs-on: macos-15
    env:
      CODESIGN_IDENTITY: ${{ vars.CODESIGN_IDENTITY }}
      NOTARY_KEY_ID: ${{ vars.NOTARY_KEY_ID }}
      NOTARY_ISSUER: ${{ vars.NOTARY_ISSUER }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          check-latest: true
      - run: go test ./installer ./updater ./shellint
      - name: Take in the signing certificate
        if: env.CODESIGN_IDENTITY != ''
        env:
          CERTIFICATE: ${{ secrets.CODESIGN_CERTIFICATE }}
          PASSWORD: ${{ secrets.CODESIGN_PASSWORD }}
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db"
          unlock=$(uuidgen)
          (umask 077 && printenv CERTIFICATE | base64 --decode >"$RUNNER_TEMP/certificate.p12")
          security create-keychain -p "$unlock" "$keychain"
          security set-keychain-settings -t 21600 "$keychain"
          security unlock-keychain -p "$unlock" "$keychain"
          security import "$RUNNER_TEMP/certificate.p12" -k "$keychain" -P "$PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -k "$unlock" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain"
      - name: Build, sign and notarise the universal application
        env:
          NOTARY_KEY: ${{ secrets.NOTARY_KEY }}
        run: |
          if [ -n "$NOTARY_KEY" ]; then
            export NOTARY_KEY_FILE="$RUNNER_TEMP/notary.p8"
            (umask 077 && printenv NOTARY_KEY >"$NOTARY_KEY_FILE")
          fi
          make pack VERSION="${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist/everest_*
          if-no-files-found: error

  publish:
    needs: [linux, macos]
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
      - name: Write the checksums, signatures, manifest and cask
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
