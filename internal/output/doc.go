// Package output keeps reports on disk, and its folders show them on a terminal,
// as a page and as Markdown. The user's files may be on the mount under test,
// where a stuck thread would keep its process from ever exiting, so a child
// process reads and writes them.
package output
