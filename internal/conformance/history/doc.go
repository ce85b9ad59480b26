// Package history tests the rule itself: a write to /scale leaves the parent
// exactly as the same write of the count on the main resource would.
//
// [Generate] makes a random [History] from a seed. [History.Play] sends it to
// two new objects. One gets the writes as they are. Its twin gets every write
// to /scale as a write to the main resource (twin.go), so the server's own main
// resource is the model, and this package holds no second idea of what is
// right. After every step the two are compared in each [Aspect] (compare.go).
// [Shrink] cuts a [Difference] down to its shortest history.
package history
