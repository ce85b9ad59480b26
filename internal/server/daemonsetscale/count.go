package daemonsetscale

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
)

// count is the number of pods that a disruption budget should expect of a DaemonSet.
type count struct {
	pods int32

	// known is false until the DaemonSet's first status. A DaemonSet that fits no node has a status
	// of zeros too, but with an observedGeneration.
	known bool
}

// countOf counts the nodes that should run the pod, and those that still run it although it would
// not be placed there now, as after a NoSchedule taint. The disruption controller takes the latter
// pods for healthy, so leaving them out would allow one more eviction for each.
func countOf(status appsv1.DaemonSetStatus) count {
	pods := saturatingSum(status.DesiredNumberScheduled, status.NumberMisscheduled)
	return count{pods: pods, known: pods > 0 || status.ObservedGeneration > 0}
}

// saturatingSum adds two numbers that validation keeps from being negative, but not from being huge.
func saturatingSum(a, b int32) int32 {
	return int32(min(int64(a)+int64(b), math.MaxInt32))
}
