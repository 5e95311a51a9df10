// Package released tests that nothing in a release has been taken away:
// its Go API, commands, flags, variables, exit codes, spec ids and stored files.
//
// The script "record" wrote each folder of testdata from the commit that it is
// named after. Run it only for a new release, and never to make a test pass.
package released
