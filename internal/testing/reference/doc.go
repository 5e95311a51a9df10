// Package reference generates docs/reference from the code. Its test fails if a page is out of date, and this rewrites them:
//
//	go test ./internal/testing/reference -update
package reference
