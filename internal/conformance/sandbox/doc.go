// Package sandbox gives the conformance checks a place on someone else's
// cluster, and takes it away again.
//
// [Open] makes a namespace with a random name. A custom kind's definition and
// an admission [Policy] are cluster-scoped, so they are made only if the caller
// allows it, on first use, under names that hold the same random part. Nothing
// is made that the user could not delete. [Sandbox.Close] removes it all, also
// on a server that has no namespace controller.
package sandbox
