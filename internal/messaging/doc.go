// Package messaging holds the collectives between ranks, and the shared memory
// and sockets that carry them.
package messaging
