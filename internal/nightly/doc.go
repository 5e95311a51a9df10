// Package nightly holds the commands that read stored results: report, diff and baseline.
// Its folders hold those that make many runs: matrix, soak and bisect. Ginkgo runs
// once in a process, so each of their runs is a child process.
package nightly
