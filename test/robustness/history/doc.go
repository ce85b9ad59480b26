// Package history judges the record of a robustness run. It talks to no server.
//
// A [History] is what clients asked of one object and were told, and every revision of the object
// that etcd kept. [Check] returns the [Violation]s in it, each of which names a [Guarantee].
//
//   - model.go says what a request does to the count and its owners.
//   - revisions.go requires that each revision is what the model makes of one request, and that each
//     acknowledged write has its revision. Where that fails, it finds the request to blame.
//   - unknown.go allows each request of unknown outcome to take effect once, or never.
//   - linearize.go has porcupine look for one order of all requests that agrees with real time, with
//     every answer and with the revisions.
package history
