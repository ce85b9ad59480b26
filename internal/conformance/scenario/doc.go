// Package scenario lists the named guarantees of the scale subresource, as data.
//
// A [Scenario] is one guarantee, and one row of the report. It has one or more stories. A [Story] is a
// list of steps, and each step is a write by a named field manager, the response that it must get, and
// what must be true of the object afterwards. A story runs once for every kind and every type of request
// (a route) that it applies to. Each such run is a [Case].
//
// Rows 1 to 22 are the known faults of stock Kubernetes (faults.go and
// corners.go). Rows 23 to 29 are the deliberate differences between /scale and
// the main resource (exceptions.go), and the rest are the options that any write
// has (options.go). A row keeps its number for ever.
//
// This is what stock Kubernetes 1.37 does in the rows that it fails:
//
//   - 1, 2, 13, 14, 15: the next deploy overwrites the count with no conflict.
//   - 3, 4, 22: the apply gets 409.
//   - 5: the count becomes 0.
//   - 6: the entry has no time.
//   - 7, 9, 12: it answers 500.
//   - 8: the count changes in spite of the wrong UID.
//   - 10: it answers 422.
//   - 11: it stores another count.
//   - 16: the field of the other version loses its owner.
//   - 17: the next deploy gets 200 instead of 409.
//   - 18: it keeps eleven entries.
//   - 19: it answers 500 or 422.
//   - 20: the generation rises.
//   - 21: it answers 403.
//
// A new scenario takes the next row. This runs every case of row 2:
//
//	TRUESCALE_SLOW=1 go test ./test/integration/conformance -run 'TestScenariosSweep//^02'
package scenario
