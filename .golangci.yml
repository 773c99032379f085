version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [copyloopvar, errorlint, intrange, misspell, modernize, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    misspell:
      # Upstream spells an interface and a field this way.
      ignore-rules: [creater]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
