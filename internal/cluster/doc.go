// Package cluster holds what starts an agent on each node and connects the
// agents to the coordinator and to each other.
package cluster
