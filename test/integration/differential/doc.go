// Package differential sends random requests to our server and to the stock one, and fails on every
// difference between them that is not an intended one. docs/server.md tells users of those.
//
// A history is a sequence of requests to one object. The test also draws its surroundings: the feature
// gates of our server (gates_test.go), the object's CRD and how that changes under the stored object
// (definition_test.go), and what the admission and conversion webhooks do with each request
// (webhooks_test.go).
//
// Both servers run on one etcd. For each request, the test saves the object's bytes, lets the stock
// server handle the request, puts the bytes back, and lets our server handle it (play_test.go). So the
// servers start from exactly the same object every time, also after an intended difference. The test
// then compares their replies, what they stored and what they sent to the webhooks (outcome_test.go).
// differences_test.go lists the intended differences.
//
// A failure prints the history and the command that replays it.
//
// Both servers run without the watch cache, requests to one object never overlap, and no webhook hangs.
// test/integration/scale covers those cases. The seed is fixed. This plays other histories:
//
//	go test ./test/integration/differential -args -seed 7
package differential
