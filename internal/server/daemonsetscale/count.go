package daemonsetscale

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
)

// maxRecheckedPods limits the reads that one GET of daemonsets/scale can cause. See [census.current].
const maxRecheckedPods = 20

// count is the number of pods that a disruption budget should expect a DaemonSet to have.
type count struct {
	pods int32

	// known is false until the DaemonSet controller has written the first status. The status of a
	// DaemonSet that fits no node is all zeros too, but it has an observedGeneration.
	//
	// It is also false while a pod is stranded. The disruption controller takes such a pod for healthy, and
	// no count makes up for that in a budget with a percentage.
	known bool
}

// countOf returns the replica count of a DaemonSet.
//
// The disruption controller allows one eviction for each ready pod beyond those that the budget needs.
// Every ready pod must therefore be part of the count, or it allows one eviction too many. Besides the
// nodes that should run the pod, the count includes:
//
//   - Nodes that still run the pod although it would not be placed there now, as after a NoSchedule
//     taint. The status calls them misscheduled.
//   - Nodes that have a ready pod and are not in the status yet.
//   - The second ready pod of a node, as during an update with maxSurge.
func countOf(status appsv1.DaemonSetStatus, ready readyPods) count {
	nodes := saturatingSum(status.DesiredNumberScheduled, status.NumberMisscheduled)
	return count{pods: ready.include(nodes), known: (nodes > 0 || status.ObservedGeneration > 0) && ready.stranded == 0}
}

// readyPods sums up the ready pods of a DaemonSet. The DaemonSet's status cannot tell these numbers,
// because it counts only the nodes that exist, and only one pod on each.
//
// A pod that is being deleted counts for as long as it is ready. In an update with maxSurge the old pod
// is deleted the moment that the new one is ready, and the disruption controller may not have seen that
// deletion yet when it asks for the count.
type readyPods struct {
	// nodes is the number of nodes that have a ready pod.
	nodes int32
	// surplus is the number of ready pods beyond the first on each node.
	surplus int32
	// starting is the number of pods that share a node with another, and are yet to become ready.
	starting int32
	// stranded is the number of pods that are still ready although their Node has been deleted. Kubernetes
	// collects them after about a minute.
	stranded int32
}

// include turns a number of nodes from the status into a number of pods that includes all ready ones.
func (r readyPods) include(nodes int32) int32 {
	return saturatingSum(max(nodes, r.nodes), r.extra())
}

// extra is the number of pods that count besides one for each node.
//
// Any starting pod may have become ready a moment ago. If there are too many to ask about, all are taken to
// have. A count that is too high can only refuse an eviction.
func (r readyPods) extra() int32 {
	if r.starting > maxRecheckedPods {
		return saturatingSum(r.surplus, r.starting)
	}
	return r.surplus
}

// saturatingSum adds two numbers without overflow. Validation keeps the numbers in a status from being
// negative, but not from being huge.
func saturatingSum(a, b int32) int32 {
	return int32(min(int64(a)+int64(b), math.MaxInt32))
}
