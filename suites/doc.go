// Package suites holds pfstest's specs. Importing it adds them to the Ginkgo tree.
//
// Most use only the public API, as a site's specs do. The exceptions test pfstest's own
// ranks, or use the generators and models of explore.
package suites
