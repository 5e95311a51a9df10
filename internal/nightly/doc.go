// Package nightly holds the commands that make many runs: matrix, soak, bisect
// and diff. Ginkgo runs once in a process, so each run is a child process.
package nightly
