version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    # The rules that each folder's doc.go states. A test in internal/testing follows imports to any depth.
    depguard:
      rules:
        only-ranks-call-the-mount:
          files:
            - "**/internal/{command,multirun,coordinator,cluster,messaging,check,output}/**"
            - "**/internal/node/{agent,flight,journal,procinfo}/**"
            - "**/report/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/pfstest/pfstest/internal/fs, desc: a call on the mount can block for ever; make it a task in internal/node}
        judging-and-reporting-stand-alone:
          files: ["**/internal/{check,output}/**", "**/report/*.go", "!$test"]
          deny:
            - {pkg: github.com/pfstest/pfstest/drivers, desc: it calls the mount}
            - {pkg: github.com/pfstest/pfstest/fsprobe, desc: it calls the mount}
            - {pkg: github.com/pfstest/pfstest/collective, desc: it calls the mount}
            - {pkg: github.com/pfstest/pfstest/internal/engine, desc: it calls the mount}
        check-does-no-io:
          files: ["**/internal/check/**", "!$test"]
          deny:
            - {pkg: os, desc: check is pure}
            - {pkg: net, desc: check is pure}
        lower-folders-do-not-coordinate:
          files: ["**/internal/{check,output,node,engine,messaging,fs}/**", "**/{collective,comm,drivers,fsprobe,report}/*.go", "!$test"]
          deny:
            - {pkg: github.com/pfstest/pfstest/internal/run, desc: imports run from the coordinator down}
            - {pkg: github.com/pfstest/pfstest/internal/nightly, desc: imports run from the coordinator down}
            - {pkg: github.com/pfstest/pfstest/spec, desc: imports run from specs down}
        messaging-knows-no-files:
          files: ["**/internal/messaging/**", "!$test"]
          deny:
            - {pkg: github.com/pfstest/pfstest/internal/engine, desc: messaging knows nothing of files}
        suites-use-the-public-api:
          files: ["**/suites/*.go", "!**/suites/comm_nodes.go", "!**/suites/explore.go", "!**/suites/coll_random.go"]
          deny:
            - {pkg: github.com/pfstest/pfstest/internal, desc: a site must be able to write the specs that we write}
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/pfstest/pfstest/spec
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
