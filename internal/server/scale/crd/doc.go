// Package crd takes over the /scale of custom resources.
//
// The stock handler keeps one storage and one registry store for each version of a CRD. It builds them
// for the first request that it sees, and destroys them seconds after the CRD changes. This package has
// no life cycle of its own. For each request it:
//
//  1. asks the stock handler whether it serves the subresource, which also makes that handler build the
//     current storage;
//  2. leases that storage, so that it outlives the request;
//  3. serves the request with a handler that is kept with the storage, and is built on first use
//     (endpoint.go).
//
// So a handler is dropped exactly when stock drops its storage, with no informer and no eviction.
//
// A CRD can be very large, so this package keeps no second copy of it. It reads the CRD from the server's
// watch cache, and writes through stock's own store, with its compiled schema and
// validation rules. Package stock has the means for all that.
//
// # Several versions
//
// Ownership needs no conversion, so it is recorded while a conversion webhook is down. A managedFields entry of
// another version owns the replica count if it holds the field in which that version keeps it (otherversions.go):
//
//   - With no conversion webhook, or for a version that has been removed, that is the request's own field.
//   - For a version with a scale subresource, it is that version's specReplicasPath.
//   - For any other, it is the field that changes when the webhook converts an object with two different counts.
//     The server asks once for each storage. Until it has the answer, it takes the request's own field.
package crd
