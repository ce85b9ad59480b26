package apply

// A WriteOption changes one write.
type WriteOption func(*write)

// IfUnchanged guards a write against a stale read. The write fails with [ErrStale] unless the object still has the
// resourceVersion of the copy that was passed. Use it when what you write was computed from what you read.
func IfUnchanged() WriteOption {
	return func(w *write) { w.guarded = true }
}

// NoForce makes a write fail with a [ConflictError] rather than change a field that another field manager owns. To
// declare the value that such a field has already is no conflict: both managers then own it.
func NoForce() WriteOption {
	return func(w *write) { w.noForce = true }
}

// A replicasPolicy says to whom [Writer.Write] leaves the replica count.
type replicasPolicy int

const (
	leaveToScalers replicasPolicy = iota
	leaveToAnyOwner
	leaveToNobody
)

// TakeReplicas makes [Writer.Write] treat the replica count like any other field, even if an autoscaler is in
// charge of it. Use it to stop a workload, for example.
func TakeReplicas() WriteOption {
	return func(w *write) { w.replicas = leaveToNobody }
}

// LeaveReplicas makes [Writer.Write] leave the replica count to any other field manager that owns it, and not only
// to a scaler. The count in the desired state is then ignored, and the rest is written. As without the option, a
// controller takes back the count of its child if no autoscaler targets the child, and the parent has a scale
// subresource.
//
// The count is also left alone where its writer is not on record: in an object without managedFields, and if it is
// 0 and has no owner, which is what the stock server makes of a scale to 0.
//
// The resource must have a scale subresource. For a custom resource, the path of the count comes from the CRD. If
// the controller may not read that, use [LeaveReplicasAt].
func LeaveReplicas() WriteOption {
	return LeaveReplicasAt("")
}

// LeaveReplicasAt is [LeaveReplicas] with the CRD's specReplicasPath, such as ".spec.size", for a controller that
// may not read the CRD.
func LeaveReplicasAt(path string) WriteOption {
	return func(w *write) { w.replicas, w.replicasPath = leaveToAnyOwner, path }
}
