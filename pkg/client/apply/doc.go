// Package apply gives a controller one write path for objects, status and
// conditions, with a switch between Update and server-side apply. Both modes
// store the same object, so the switch can sit behind a feature gate, and be
// turned on, off and on again.
//
// Make one [Manager] for each controller. It is the controller's field manager,
// "<project>-<component>". [For] gives it a [Writer] for one resource, built-in
// or custom.
//
// # Say what you want
//
// [Writer.Write] and [Writer.WriteStatus] take the object that the controller
// read, and everything that the controller wants on it (see [Desired]). Those
// fields are set, whoever had them. Fields that it set before and now leaves out
// are removed, unless another writer holds them too. The rest is left alone.
//
// [Writer.SetCondition] and [Writer.RemoveCondition] change one condition and
// nothing else.
//
// The object that was read only says which object is meant, so it may be stale.
// If it was deleted or replaced, the write fails with [ErrDeleted] or
// [ErrReplaced]; only [Writer.Create] creates. With [IfUnchanged], any change
// since the read fails the write with [ErrStale].
//
// # The two modes
//
// Every write starts with a read. [ModeUpdate] then merges on the client, with
// the server's schema and merge library, and sends an Update. [ModeApply] hands
// the controller's old Update entries in managedFields to its Apply entry, and
// sends a forced apply. Conflicts are retried, and counted (see
// [Options.Metrics]).
//
// # Where the server shows through
//
// The status of a custom resource ignores the UID in an apply, so only a
// resourceVersion keeps a write off the object's successor. Status writes
// therefore carry one in both modes. In ModeApply the writers of one process take
// turns on an object and never conflict with each other; a write by another
// process between the read and the apply costs a retry.
package apply
