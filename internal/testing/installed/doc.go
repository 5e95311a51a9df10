// Package installed holds the tests of pfstest away from its checkout: from each package, from a git URL, and in pods.
package installed
