// Package history tests the central rule: a write to the scale subresource leaves the parent object
// exactly as the same write of the replica count to the main resource would.
//
// [Generate] makes a random [History], which is a sequence of writes, from a seed. [History.Play] sends
// it to two new objects, the twins. The first gets the writes as they are. The second gets every write
// to /scale as the equivalent write to the main resource (twin.go). The server's own main resource thus
// says what is right, and this package needs no model of field management. After every write, the twins
// are compared in each [Aspect] (compare.go). If they differ, [Shrink] reduces the [Difference] to the
// shortest history that still shows it.
//
// Two writes have no equivalent on the main resource, which would remove another field where /scale changes only the
// count. One is a release inside a struct that is atomic or has a required field. The other is a field manager that
// applies through two versions that scale different fields. Histories leave both out, and row 24 of the scenarios
// covers them.
//
// The entries, the status and the annotations of the cluster's controllers are left out of the comparison. If a
// controller's write could explain a difference, the history is played again with pauses, and in the end it is skipped.
package history
