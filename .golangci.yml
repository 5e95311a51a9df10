version: "2"
run:
  build-tags: [nightly]
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    depguard:
      rules:
        # The folders of internal stand in an order, and each may import only those after it. So imports cannot form
        # a circle. A feature's rule names the folders that may import it.
        cli: {files: ["**/internal/**", "!$test", "!**/internal/cli/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/cli}]}
        demo: {files: ["**/internal/**", "!$test", "!**/internal/{demo,cli}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/demo}]}
        testing: {files: ["**/internal/**", "!$test", "!**/internal/{testing,demo}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/testing}]}
        nightly: {files: ["**/internal/**", "!$test", "!**/internal/{nightly,cli}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/nightly}]}
        triage: {files: ["**/internal/**", "!$test", "!**/internal/{triage,cli}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/triage}]}
        accept: {files: ["**/internal/**", "!$test", "!**/internal/{accept,cli}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/accept}]}
        specs: {files: ["**/internal/**", "!$test", "!**/internal/{specs,cli,demo,testing,triage,accept}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/specs}]}
        explore: {files: ["**/internal/**", "!$test", "!**/internal/{explore,cli,specs,accept}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/explore}]}
        health: {files: ["**/internal/**", "!$test", "!**/internal/{health,cli,accept}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/health}]}
        watch: {files: ["**/internal/**", "!$test", "!**/internal/{watch,cli,nightly,triage}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/watch}]}
        bench: {files: ["**/internal/**", "!$test", "!**/internal/{bench,cli,nightly,accept}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/bench}]}
        mount: {files: ["**/internal/**", "!$test", "!**/internal/{mount,cli}/**"], deny: [{pkg: github.com/pfstest/pfstest/internal/mount}]}
        # The rule of a folder that features share names those that may not.
        run: {files: ["**/internal/{output,engine,cluster,messaging,fs,hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/run}]}
        output: {files: ["**/internal/{engine,cluster,messaging,fs,hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/output}]}
        engine: {files: ["**/internal/{cluster,messaging,fs,hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/engine}]}
        cluster: {files: ["**/internal/{messaging,fs,hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/cluster}]}
        messaging: {files: ["**/internal/{fs,hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/messaging}]}
        fs: {files: ["**/internal/{hang,history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/fs}]}
        hang: {files: ["**/internal/{history,verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/hang}]}
        history: {files: ["**/internal/{verdict,config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/history}]}
        verdict: {files: ["**/internal/{config,stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/verdict}]}
        config: {files: ["**/internal/{stats,words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/config}]}
        stats: {files: ["**/internal/{words,planted}/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/stats}]}
        words: {files: ["**/internal/planted/**", "!$test"], deny: [{pkg: github.com/pfstest/pfstest/internal/words}]}
        only-ranks-call-the-mount:
          files: ["**/internal/**", "**/report/*.go", "!$test", "!**/task/**", "!**/internal/{engine,fs,testing}/**"]
          deny:
            - {pkg: github.com/pfstest/pfstest/internal/fs, desc: a call on the mount can block for ever; make it in a package named task}
        judging-and-reporting-stand-alone:
          files: ["**/internal/{output,verdict,history,hang,config,words}/**", "**/report/*.go", "!$test"]
          deny:
            - {pkg: github.com/pfstest/pfstest/drivers, desc: it calls the mount}
            - {pkg: github.com/pfstest/pfstest/fsprobe, desc: it calls the mount}
            - {pkg: github.com/pfstest/pfstest/collective, desc: it calls the mount}
        reasoning-does-no-io:
          files: ["**/internal/{verdict,history,stats}/**", "**/internal/explore/**/{generate,csource,mpiprog,shrink,random}/*.go", "!$test"]
          deny: [{pkg: os}, {pkg: net}]
        libraries-do-not-coordinate:
          files: ["**/{collective,comm,drivers,fsprobe,report}/*.go", "!$test"]
          deny: [{pkg: github.com/pfstest/pfstest/internal/run}, {pkg: github.com/pfstest/pfstest/spec}]
        suites-use-the-public-api:
          files: ["**/suites/*.go", "!**/suites/{comm_nodes,cons,explore,stale,coll_random,datasets}.go"]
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
