# `goreleaser release --snapshot --clean` leaves archives and packages in dist/.
version: 2
project_name: pfstest

before:
  hooks:
    - mkdir -p .build/completions
    - sh -c 'for shell in bash zsh fish; do CGO_ENABLED=0 go run ./cmd/pfstest completion $shell >.build/completions/pfstest.$shell || exit; done'

builds:
  - main: ./cmd/pfstest
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64, ppc64le]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/pfstest/pfstest/internal/config/provenance.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - docs/*
      - {src: ci/examples/*, dst: examples}
      - {src: .build/completions/*, dst: completions}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The pfstest project
    description: Checks that a mounted filesystem is fit for parallel I/O
    section: admin
    contents:
      - {src: README.md, dst: /usr/share/doc/pfstest/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/pfstest/CHANGELOG.md}
      - {src: docs/*, dst: /usr/share/doc/pfstest/docs}
      - {src: ci/examples/*, dst: /usr/share/doc/pfstest/examples}
      - {src: .build/completions/pfstest.bash, dst: /usr/share/bash-completion/completions/pfstest}
      - {src: .build/completions/pfstest.fish, dst: /usr/share/fish/vendor_completions.d/pfstest.fish}
      - {src: .build/completions/pfstest.zsh, dst: /usr/share/zsh/vendor-completions/_pfstest, packager: deb}
      - {src: .build/completions/pfstest.zsh, dst: /usr/share/zsh/site-functions/_pfstest, packager: rpm}

release:
  disable: true # nothing is published from here
