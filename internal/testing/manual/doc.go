// Package manual tests the documents: that each command in a guide does what the guide shows, and that each link leads somewhere.
package manual
