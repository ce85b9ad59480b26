// Package reservation adds and removes consumers in a ResourceClaim's
// status.reservedFor, safely, from a stale copy of the claim, and from many
// goroutines and processes at once.
//
// Make one [Client] for the process, and call [Client.Reserve] and
// [Client.Release]. Both can be repeated. The copy of the claim that you pass
// says which claim you mean (its UID) and which devices you expect (its
// allocation); the rest of it may be out of date.
//
// # How it writes
//
// Calls for one claim queue up, and go out together: one read, then one
// strategic merge patch with as many of them as fit. The patch names only its
// own entries and always carries the claim's UID, so processes do not overwrite
// each other and a re-created claim is never touched. A patch cannot be made
// conditional on the allocation. So the allocation is checked in the server's
// response, and if the claim has got other devices, the entry is removed again.
//
// The server refuses a strategic merge of a claim that holds a driver's opaque
// JSON with unsorted keys. Such a claim gets a JSON patch with a resourceVersion
// instead, which is retried when it conflicts.
//
// # Deallocation
//
// A claim keeps its devices after the release of its last consumer, unless the
// Client has [Options.Deallocate]. A Release that finds no entry to remove
// deallocates nothing, because the claim may have been allocated for a consumer
// that has not reserved it yet.
//
// # Outcomes
//
// The server answers nearly every refusal with 422. Here they are separate
// errors, such as [ErrFull] and [ErrReallocated]; test for them with
// [errors.Is].
//
// A patch that times out may have been stored all the same, so the claim is
// read back, even when the caller's context is over. A nil error means that the
// change is stored, [ErrUnknown] that there was no way to tell, and any other
// error that it is not. A patch that the server holds up for longer than
// [Options.Grace] can still land, so release a consumer that you give up on.
//
// If only some calls fit into the claim, the oldest are sent. If admission
// refuses a batch, its calls are sent one by one, so only the refused consumer
// fails. An entry that has to be removed again is seen by watchers for a moment,
// and stays if the process dies just then. A claim whose opaque JSON was stored
// with whitespace cannot be patched, and gives the server's 422.
//
// # Rights
//
// The caller needs get on resourceclaims, patch on resourceclaims/status and,
// cluster-wide, patch on resourceclaims/binding. The repository has a manifest
// in examples/reservation-rbac.yaml.
//
// # On an unmodified server
//
// Outcomes are the same. But there, simultaneous patches of one claim race each
// other, and slow down to the point of timing out when there are hundreds. A
// Client keeps one patch per claim in flight, so share it.
package reservation
