// Package apply gives a controller one way to write objects, status and conditions, with a switch
// between Update and server-side apply. Both modes store the same object, so the switch can sit behind
// a feature gate, and be turned on, off and on again.
//
// Make one [Manager] for each controller. It is the controller's field manager, named
// "<project>-<component>". [For] gives it a [Writer] for one resource, built-in or custom.
//
// # Say what you want
//
// [Writer.Write] and [Writer.WriteStatus] take the object that the controller read, and all the fields
// that the controller wants on it (see [Desired]). Those fields are set. Fields that the controller set
// before and now leaves out are removed, unless another field manager owns them too. All other fields
// are left alone.
//
// [Writer.CreateOrWrite] is for a child, which may not exist yet. [Writer.SetCondition] and
// [Writer.RemoveCondition] change one condition and nothing else.
//
// The object that the controller read only identifies the object to write, so it may be stale. If that
// object was deleted or replaced, the write fails with [ErrDeleted] or [ErrReplaced]; it is not
// created again. With [IfUnchanged], any change since the read fails the write with [ErrStale].
//
// A call that has nothing to change writes nothing. With a [Cache] it reads nothing from the server either.
//
// # Fields that others own
//
// By default a write takes over the fields that it sets, as a forced apply does. With [NoForce] it fails
// with a [ConflictError] instead.
//
// The replica count is the exception. If an autoscaler is in charge of it, a write leaves it as it is and
// stores the rest. [TakeReplicas] and [LeaveReplicas] change that.
//
// # The two modes
//
// Every write starts with a read. [ModeUpdate] then merges in the client, with the server's schema and
// the merge library that the server uses, and sends an Update. [ModeApply] first moves the fields of the
// controller's old Update entries in managedFields to its Apply entry, and then sends an apply. A write
// that fails because the resourceVersion has moved is retried, and counted (see [Options.Metrics]).
//
// # Status writes
//
// An apply to the status of a custom resource ignores the UID, so only a resourceVersion keeps it from
// changing a new object of the same name. Status writes therefore carry one in both modes. In ModeApply
// the writers of one process take turns on an object, so they never conflict with each other. A write by
// another process between the read and the apply causes a retry.
package apply
