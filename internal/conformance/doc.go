// Package conformance says which /scale guarantees hold on a cluster.
//
// [Run] is all of "truescale check" but its flags and its printing. It opens a
// sandbox, plays the named scenarios and seeded random histories in it, removes
// the sandbox, and returns a [Report].
//
//   - workload is the vocabulary: kinds, writes, and the state of an object.
//   - sandbox makes and removes what the checks need on the cluster.
//   - scenario holds the named guarantees, as data.
//   - history compares /scale with the main resource on twin objects.
//
// These packages are API clients. They import neither k8s.io/kubernetes nor our
// server, so that they judge it as they judge any other.
package conformance
