# .github/workflows/explore.yml, for a filesystem's own repository. A pull request runs
# fixed programs, so it goes red only for what it changed. Each night looks for new faults.
name: explore
on:
  pull_request:
  schedule:
    - cron: "43 3 * * *"
permissions:
  contents: read
env:
  PFSTEST_DIR: /tmp/mount-a
  PFSTEST_PEER_DIR: /tmp/mount-b
  PROGRAMS: 3000
jobs:
  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # These two scripts are yours. One puts pfstest on the PATH, and the other builds the
      # filesystem and mounts one volume twice, as two clients.
      - run: ci/install-pfstest
      - run: ci/mount-twice "$PFSTEST_DIR" "$PFSTEST_PEER_DIR"
      - if: github.event_name == 'pull_request'
        run: pfstest explore --seed 1 --programs "$PROGRAMS" --baseline ci/known.yaml
      - if: github.event_name == 'schedule'
        uses: actions/cache/restore@v4
        with:
          path: corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - if: github.event_name == 'schedule'
        run: pfstest explore --for 1h --corpus corpus --baseline ci/known.yaml
      - if: always() && github.event_name == 'schedule'
        uses: actions/cache/save@v4
        with:
          path: corpus
          key: corpus-${{ github.run_id }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: pfstest
          path: pfstest-out
