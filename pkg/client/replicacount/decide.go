package replicacount

import (
	"slices"

	"k8s.io/utils/ptr"
)

// Write is an update of a workload, as the rules of Kubernetes alone would serve it.
type Write struct {
	// Manager is the writer's field manager.
	Manager string
	// Subresource is "scale", or empty for the main resource.
	Subresource string
	// Scaler is true if the writer is a scaler, and false if it is a deployer.
	Scaler bool
	// Controller is true if the workload is the writer's child. See [IsController].
	Controller bool

	// From is the count before the write, and To is the count after it, with its default. Nil is an unset count.
	From, To *int32
	// Omitted is true if the write gives no value for the count: it leaves the field out, makes it null or
	// removes it.
	Omitted bool
	// Conflicts is true for an apply that is refused because another field manager owns the count. To is then
	// the count that it asks for.
	Conflicts bool

	// Owners own the count before the write.
	Owners []Owner
	// Held is the count of the hold that covers the workload, or nil.
	Held *int32
}

// Cluster tells [Decide] what the workload itself does not. An answer may take a request, so Decide asks only
// when the verdict depends on it.
type Cluster interface {
	// KeepsOmitted reports whether the server keeps a count that a write leaves out.
	KeepsOmitted() bool
	// AutoscalerWins reports whether [AutoscalerWinsLabel] applies to the workload, and the server honours it.
	AutoscalerWins() bool
	// Autoscaled reports whether a HorizontalPodAutoscaler or a ScaledObject targets the workload.
	Autoscaled() bool
	// ParentScales reports whether the object that controls the workload has a scale subresource itself.
	ParentScales() bool
}

// Outcome is what becomes of the count in a write. The empty Outcome is a write that is not worth a report,
// such as a deploy that changes its own count.
type Outcome string

const (
	// Kept means that the count stays as it was, with its owners, and the rest of the write goes through.
	Kept Outcome = "kept"
	// Blocked means that an apply is refused with a conflict on the count.
	Blocked Outcome = "blocked"
	// Overridden means that the write replaces the count of a scaler.
	Overridden Outcome = "overridden"
	// Reset means that the count goes to its default, because the write leaves it out.
	Reset Outcome = "reset"
	// Unowned means that the write changes a count that nobody owns.
	Unowned Outcome = "unowned"
)

// Reason says why a count is [Kept].
type Reason int

const (
	// Labelled means that a scaler owns the count, and [AutoscalerWinsLabel] applies.
	Labelled Reason = iota + 1
	// LeftOut means that the write does not ask for another count.
	LeftOut
	// Held means that a hold covers the workload.
	Held
)

// Verdict is the result of [Decide].
type Verdict struct {
	Outcome Outcome
	// Reason is set if the count is Kept.
	Reason Reason
	// Owners are those whom the outcome concerns: the scalers that win or are overridden, or else all owners.
	Owners []Owner
}

// Decide says what becomes of the replica count in a write. The first of these that applies decides:
//
//   - If a hold covers the workload, the count stays, unless the write sets the held count without a conflict.
//   - If [AutoscalerWinsLabel] applies, a scaler owns the count and a deployer writes, the count stays.
//   - If the write leaves the count out, and the count would be lost by that, it stays.
//   - Otherwise the rules of Kubernetes hold: an unforced apply conflicts, and any other writer sets its count.
func Decide(w Write, cluster Cluster) Verdict {
	if ptr.Equal(w.From, w.To) {
		return Verdict{}
	}
	if w.Held != nil {
		if ptr.Equal(w.To, w.Held) && !w.Conflicts {
			return Verdict{}
		}
		return Verdict{Outcome: Kept, Reason: Held, Owners: w.Owners}
	}
	scalers := filter(w.Owners, func(o Owner) bool { return o.Scaler && !w.wrote(o) })
	// A rollout depends on the parent's say over its children, so one manual scale of a child does not last.
	if w.Controller && len(scalers) > 0 && cluster.ParentScales() && !cluster.Autoscaled() {
		scalers = nil
	}

	switch {
	case w.From != nil && !w.Scaler && len(scalers) > 0 && cluster.AutoscalerWins() && stillScales(scalers, cluster):
		return Verdict{Outcome: Kept, Reason: Labelled, Owners: scalers}
	case w.From != nil && w.Omitted && cluster.KeepsOmitted() && w.losesCount(cluster):
		return Verdict{Outcome: Kept, Reason: LeftOut, Owners: w.Owners}
	case w.Conflicts:
		return Verdict{Outcome: Blocked, Owners: w.Owners}
	case len(scalers) > 0:
		return Verdict{Outcome: Overridden, Owners: scalers}
	case w.From != nil && w.Omitted:
		return Verdict{Outcome: Reset, Owners: w.Owners}
	case len(w.Owners) == 0 && !w.Controller:
		return Verdict{Outcome: Unowned}
	}
	return Verdict{}
}

// wrote reports whether a claim comes from the writer's own earlier write. The name alone
// does not say so: "kubectl apply --server-side" and "kubectl scale" are both the field manager "kubectl".
func (w Write) wrote(o Owner) bool {
	return o.Entry.Manager == w.Manager && o.Entry.Subresource == w.Subresource
}

// stillScales is false if the only claim is that of an autoscaler that has since been deleted. Any other
// scaler's claim lasts until it is released.
func stillScales(scalers []Owner, cluster Cluster) bool {
	return slices.ContainsFunc(scalers, func(o Owner) bool { return !o.IsHorizontalPodAutoscaler() }) || cluster.Autoscaled()
}

// losesCount reports whether it would be a loss if the count, which the write leaves out, went to its default.
func (w Write) losesCount(cluster Cluster) bool {
	switch {
	case w.To != nil && *w.To < *w.From:
		return true
	case slices.ContainsFunc(w.Owners, func(o Owner) bool { return o.Scaler }):
		return true
	case *w.From == 0 && slices.ContainsFunc(w.Owners, w.wrote):
		// A deployer drops its own 0 in order to start the workload. No autoscaler would.
		return false
	}
	// With no default, a Go client leaves the count out in order to say 0.
	return cluster.Autoscaled()
}

func filter(owners []Owner, keep func(Owner) bool) []Owner {
	return slices.DeleteFunc(slices.Clone(owners), func(o Owner) bool { return !keep(o) })
}
