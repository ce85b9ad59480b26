// Package custom takes over the /scale of custom resources.
//
// The stock handler keeps one storage for each version of a CRD. It builds that storage for the first
// request that it sees, and destroys it seconds after the CRD changes. This package has no life cycle
// of its own: on every request it asks the stock handler whether it serves the subresource, which also
// makes it build the current storage. It then leases that storage, and keeps the endpoint with it. An
// endpoint is thus dropped exactly when stock drops its storage, with no informer and no eviction.
package custom
