version: "2"

run:
  # Every module is linted with this file, each from its own folder.
  relative-path-mode: gitroot
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: unsafe
              desc: upstream is reached through its Go API only
        staging:
          files: ["**/staging/**"]
          deny:
            - pkg: k8s.io/kubernetes
              desc: staging packages must be able to move upstream
            - pkg: github.com/truescale/truescale
              desc: staging packages must be able to move upstream
    misspell:
      ignore-rules:
        - creater # runtime.ObjectCreater is upstream's spelling
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/truescale/truescale

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
