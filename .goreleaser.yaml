# `goreleaser release --snapshot --clean` leaves archives and packages in dist/.
# ci/package does the same for this machine alone, by setting ONLY_ARCH.
version: 2
project_name: pfstest

before:
  hooks:
    - rm -rf .build/man
    - mkdir -p .build/completions .build/man
    - sh -c 'for shell in bash zsh fish; do CGO_ENABLED=0 go run -trimpath ./cmd/pfstest completion $shell >.build/completions/pfstest.$shell || exit; done'
    - sh -c 'CGO_ENABLED=0 SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) go run -trimpath ./internal/cli/manpages .build/man'
    - gzip -9nr .build/man

snapshot:
  version_template: '{{ .Version }}-SNAPSHOT-{{ envOrDefault "COMMIT_ID" .ShortCommit }}'

builds:
  - &build
    id: amd64
    goarch: [amd64]
    skip: '{{ ne (envOrDefault "ONLY_ARCH" "amd64") "amd64" }}'
    main: ./cmd/pfstest
    env: [CGO_ENABLED=0]
    goos: [linux]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/pfstest/pfstest/internal/config/provenance.release={{ .Version }}"]
    mod_timestamp: '{{ envOrDefault "COMMIT_TIME" (print .CommitTimestamp) }}'
  - {<<: *build, id: arm64, goarch: [arm64], skip: '{{ ne (envOrDefault "ONLY_ARCH" "arm64") "arm64" }}'}
  - {<<: *build, id: ppc64le, goarch: [ppc64le], skip: '{{ ne (envOrDefault "ONLY_ARCH" "ppc64le") "ppc64le" }}'}

archives:
  - wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - docs
      - {src: ci/examples, dst: examples}
      - ci/examples # where the manual links to them
      - {src: .build/man, dst: man/man1}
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
      - {src: docs, dst: /usr/share/doc/pfstest/docs, type: tree}
      - {src: ci/examples, dst: /usr/share/doc/pfstest/examples, type: tree}
      - {src: ../examples, dst: /usr/share/doc/pfstest/ci/examples, type: symlink}
      - {src: .build/man/*, dst: /usr/share/man/man1}
      - {src: .build/completions/pfstest.bash, dst: /usr/share/bash-completion/completions/pfstest}
      - {src: .build/completions/pfstest.fish, dst: /usr/share/fish/vendor_completions.d/pfstest.fish}
      - {src: .build/completions/pfstest.zsh, dst: /usr/share/zsh/vendor-completions/_pfstest, packager: deb}
      - {src: .build/completions/pfstest.zsh, dst: /usr/share/zsh/site-functions/_pfstest, packager: rpm}

release:
  disable: true # nothing is published from here
