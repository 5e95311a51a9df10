// Package run runs one run. It starts the agents, has ranks set up and
// probe the mount, watches each job, and hands what the ranks saw to the judge.
//
// It never calls the mount, so it may not import fs. It names the tasks of node
// and engine, and ranks run them.
package run
