VERSION ?= 0.1.0
# Where updates come from, and the key that must have signed them; see docs/releasing.md.
RELEASE_URL ?=
# Where this version's files stay after the next release.
VERSION_URL ?= $(RELEASE_URL)
PUBLIC_KEY ?=
KEY_FILE ?=
DIST ?= dist
DIST_FLAGS ?= -trimpath
FUZZTIME ?= 10s

STAMP = -X everestagi.com/everest/internal/host/version
LDFLAGS = -s -w $(STAMP).Number=$(VERSION) $(STAMP).ReleaseURL=$(RELEASE_URL) $(STAMP).PublicKey=$(PUBLIC_KEY)
WITH_TOOLS = PATH='$(CURDIR)/.tools/bin':"$$PATH"
RELEASE = $(WITH_TOOLS) go run ./packaging/release

.PHONY: build cli install uninstall dist pack index quick test test-latest race lint bench fuzz

build: cli
	@missing=$$(scripts/gui-missing.sh); \
	if [ -z "$$missing" ]; then \
		echo 'building the tray, which takes a few minutes the first time'; \
		go build -ldflags '$(LDFLAGS)' -o bin/everest-desktop ./cmd/everest-desktop; \
	else \
		rm -f bin/everest-desktop; \
		echo "The tray is left out. To get it, run this and then make again: $$missing" >&2; \
	fi

cli:
	go build -ldflags '$(LDFLAGS)' -o bin/everest ./cmd/everest

# Extra flags go in FLAGS, as in: make install FLAGS='--shell zsh --force'
install: build
	@program=bin/everest; \
	if [ "$$(uname -s)" = Darwin ] && [ -e bin/everest-desktop ]; then \
		$(RELEASE) bundle -version '$(VERSION)' -programs bin -out bin || exit; \
		program=bin/Everest.app/Contents/MacOS/everest; \
	fi; \
	$$program install --copy $(FLAGS)

uninstall: cli
	bin/everest uninstall $(FLAGS)

dist: pack
	@$(MAKE) --no-print-directory index

# This system's archive and packages.
pack:
	@missing=$$(scripts/gui-missing.sh); [ -z "$$missing" ] || { echo "A release needs the tray. First run: $$missing" >&2; exit 1; }
	$(WITH_TOOLS) scripts/tools.sh packages
	programs=$$(mktemp -d) && trap 'rm -rf "$$programs"' EXIT && \
		packaging/build.sh "$$programs" $(DIST_FLAGS) -ldflags '$(LDFLAGS)' && \
		$(RELEASE) pack -version '$(VERSION)' -programs "$$programs" -out '$(DIST)'

# Makes a release address of the folder, which may hold the files of several systems.
index:
	$(RELEASE) index -version '$(VERSION)' -out '$(DIST)' -url '$(RELEASE_URL)' -version-url '$(VERSION_URL)' \
		-key-file '$(KEY_FILE)' -public-key '$(PUBLIC_KEY)'

# The tests that need no agent, no desktop and no download.
quick:
	go test ./internal/... ./installer ./shellint ./updater

test:
	scripts/tools.sh tests
	EVEREST_TEST_ALL=1 go test -count=1 -timeout 40m ./...

# The end-to-end tests again, with the newest release of each agent in place of the pinned one.
test-latest:
	scripts/tools.sh latest
	EVEREST_TEST_ALL=1 EVEREST_TEST_AGENTS=latest go test -count=1 -timeout 40m ./e2e

# The end-to-end tests run a separate build, which the detector would not see.
# Leaving out app/native, and the programs, which have no tests, saves compiling OpenGL a second time.
race:
	go test -race -timeout 40m $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -v -e /e2e -e /app/native)

lint:
	scripts/tools.sh checks
	go build ./...
	go vet ./...
	scripts/vet-darwin.sh
	go run ./scripts/headers $$(git ls-files '*.go')
	$(WITH_TOOLS) golangci-lint run
	$(WITH_TOOLS) actionlint .github/workflows/*.yml
	shellcheck .ci/run scripts/*.sh packaging/*.sh shellint/testdata/*.sh

bench:
	go test -run '^$$' -bench . ./...

fuzz:
	scripts/fuzz.sh $(FUZZTIME)
