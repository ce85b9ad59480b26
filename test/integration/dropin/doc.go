// Package dropin runs truescale's kube-apiserver beside the stock one, and requires the same results
// but for the differences that docs/server.md lists. Stock is the expectation in every comparison.
//
// A server start is dear, so the flags under test are combined into three pairs (main_test.go). Two
// of the pairs share one etcd, as in a fleet that is half upgraded. There both servers see the very
// same object, so replies to reads and dry runs can be compared byte for byte.
//
// A test uses one of two comparisons (compare_test.go): agree sends one call to both servers, and
// replay runs a script of real writes on each in turn. differences_test.go holds the intended
// differences.
package dropin
