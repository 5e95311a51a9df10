// Package nightly holds the commands that make many runs: matrix, soak, bisect
// and triage. Ginkgo runs once in a process, so each run is a child process.
//
// It runs in the coordinator. It may import any folder but fs.
package nightly
