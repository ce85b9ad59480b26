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
//
// # Conditions
//
// A reconcile can call WriteStatus for its fields, and SetCondition for each condition. With either, a
// lastTransitionTime moves only with the condition's status.
//
// WriteStatus removes a condition that it set before and now leaves out, but never one that the manager
// sets with SetCondition. managedFields do not tell the two apart. So after a restart, until the manager
// has set a type again, WriteStatus removes that type only if the desired status has a list of conditions,
// even an empty one, or is a copy of the stored object.
//
// Without a status subresource, Write stores the status, and the three status methods fail.
//
// # What the server changes
//
// The server may store an object otherwise than it was sent: with defaults, without zeros, or as a webhook
// changed it. The manager remembers for an hour what became of its last write, and does not repeat it. After
// that hour, or after a restart, it sends such an object once more, and the server stores nothing new.
//
// A Secret's stringData is sent as data, so a key that you drop is removed.
//
// If the number of writes climbs while nothing changes, two writers are forcing one field back and forth.
// That never shows as a conflict.
//
// # Permissions
//
// Both modes need get. ModeUpdate needs update on the resource and its status, and ModeApply needs patch on
// both. A controller that may write only the status works too, with three gaps. ModeApply fails with the
// server's 403 where it has entries to migrate. In ModeUpdate, a field that is shared with another writer may be
// removed at another time than with an apply. And on an object without managedFields, ModeUpdate stores the
// write and then returns an error, because it cannot add the first entry.
//
// To see autoscalers, the controller needs list on horizontalpodautoscalers and scaledobjects.keda.sh. Without
// that it goes by the owner of the count, and takes any scaler but kubectl for an autoscaler. It then misses one
// that has not changed the count yet, and on a stock server one that has scaled to or from 0. At a count of 0, a
// HorizontalPodAutoscaler is in charge only if its minReplicas is 0.
//
// The path of a custom resource's count comes from its CRD. Without the right to get that, it comes from the
// scale subresource or from a scaler's managedFields entry. If neither shows it, the count is a field like any other.
//
// # Limits
//
//   - If several controllers shared a legacy name, the first write of the one that lists it removes what the
//     others set under that name, until they write again.
//   - If the count lies in an atomic struct, a change to the rest of that struct keeps the number, but makes
//     the manager its owner. With [LeaveReplicas] that is a [ConflictError], if another field manager owns the struct.
//   - A list of conditions without "x-kubernetes-list-type: map" has one owner. SetCondition keeps the other
//     conditions, but a list in WriteStatus replaces those of other controllers.
//   - Only the server converts between API versions. A field that the manager set through another version, under
//     another path, may stay when it is dropped. In ModeUpdate, [NoForce] misses an owner at such a version.
//   - The server keeps ten Update entries, and merges older ones. In ModeUpdate, a manager whose entry was merged
//     can no longer remove those fields.
//   - The resource must publish an OpenAPI v3 schema. That is loaded again every five minutes, and at a limited rate
//     when a write does not fit it. So a write that uses a new field of a CRD may have to be retried.
package apply
