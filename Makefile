VERSION ?= 0.1.0
LDFLAGS = -s -w -X everestagi.com/everest/internal/version.Number=$(VERSION)
TOOLS = $(CURDIR)/.tools/bin
FUZZTIME ?= 10s

.PHONY: build install uninstall test race lint bench fuzz

build:
	go build -trimpath -ldflags '$(LDFLAGS)' -o bin/everest ./cmd/everest

# Extra flags go in FLAGS, as in: make install FLAGS='--shell zsh --force'
install: build
	bin/everest install --copy $(FLAGS)

uninstall: build
	bin/everest uninstall $(FLAGS)

test:
	scripts/tools.sh tests
	EVEREST_TEST_ALL=1 go test -count=1 -timeout 40m ./...

# The end-to-end tests run a separate build, which the detector would not see.
race:
	go test -race -timeout 40m $$(go list ./... | grep -v /e2e)

lint:
	scripts/tools.sh checks
	go build ./...
	go vet ./...
	CGO_ENABLED=0 GOOS=darwin go vet ./...
	PATH='$(TOOLS)':"$$PATH" golangci-lint run
	shellcheck .ci/run scripts/*.sh shellint/testdata/*.sh

bench:
	go test -run '^$$' -bench . ./...

fuzz:
	scripts/fuzz.sh $(FUZZTIME)
