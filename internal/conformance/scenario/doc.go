// Package scenario holds the named guarantees of /scale, as data.
//
// A [Scenario] is one row of the report. Each of its stories is a list of
// steps: a write by a named manager, the answer that it must get, and what must
// be true of the object afterwards. A story runs once for every kind and route
// that it concerns, and each such run is a [Case].
//
// Rows 1 to 22 are the known faults of stock Kubernetes (faults.go and
// corners.go). Rows 23 to 29 are the deliberate differences between /scale and
// the main resource (exceptions.go), and the rest are the options that any write
// has (options.go). A row keeps its number for ever.
package scenario
