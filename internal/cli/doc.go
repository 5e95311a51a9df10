// Package cli is the command line, for pfstest's own executable and for a site's. It lists the features' commands.
package cli
