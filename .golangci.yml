version: "2"
run:
  timeout: 20m
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      # A package imports only from its own row and those below; docs/architecture.md has the rows.
      # Each rule allows what is below and denies the rest of the project, so a new folder is denied until it has a row.
      rules:
        agent:
          list-mode: lax
          files: ["**/internal/agent/**"]
          allow:
            - everestagi.com/everest/internal/agent
            - everestagi.com/everest/internal/service
            - everestagi.com/everest/internal/request
            - everestagi.com/everest/internal/state
            - everestagi.com/everest/internal/engine
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        service:
          list-mode: lax
          files: ["**/internal/service/**"]
          allow:
            - everestagi.com/everest/internal/service
            - everestagi.com/everest/internal/request
            - everestagi.com/everest/internal/state
            - everestagi.com/everest/internal/engine
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        request:
          list-mode: lax
          files: ["**/internal/request/**"]
          allow:
            - everestagi.com/everest/internal/request
            - everestagi.com/everest/internal/state
            - everestagi.com/everest/internal/engine
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        state:
          list-mode: lax
          files: ["**/internal/state/**"]
          allow:
            - everestagi.com/everest/internal/state
            - everestagi.com/everest/internal/engine
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        engine:
          list-mode: lax
          files: ["**/internal/engine/**"]
          allow:
            - everestagi.com/everest/internal/engine
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        text-and-host:
          list-mode: lax
          files: ["**/internal/text/**", "**/internal/host/**"]
          allow:
            - everestagi.com/everest/internal/text
            - everestagi.com/everest/internal/host
            - everestagi.com/everest/internal/testkit
          deny:
            - { pkg: everestagi.com/everest, desc: this import points upward }
        front-ends:
          files: ["**/internal/**", "!**/app/internal/**"]
          deny:
            - { pkg: everestagi.com/everest/app, desc: only cmd/everest-desktop starts the windows }
            - { pkg: fyne.io, desc: the command line must start without a GUI library }
        pure-engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - { pkg: os, desc: the engine does no I/O }
            - { pkg: net, desc: the engine does no I/O }
            - { pkg: everestagi.com/everest/internal/host, desc: the engine does no I/O }
        testkit:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - { pkg: everestagi.com/everest/internal/testkit, desc: it is for tests alone }
    lll:
      line-length: 150
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
