// Package daemonsetscale makes PodDisruptionBudgets work on the pods of a DaemonSet, with the stock
// kube-controller-manager.
//
// To learn how many pods to expect, the disruption controller reads the scale subresource of each pod's
// owner. So most of this package serves daemonsets/scale:
//
//   - count.go defines the replica count of a DaemonSet, and census.go keeps track of the ready pods
//     that the count depends on. percentage.go has the one case in which no count is right.
//   - rest.go is the subresource. attach.go adds it to the apps group, and thereby to the routes,
//     discovery and OpenAPI.
//   - readonly.go tells a client that tries to write why the count cannot be set.
//   - roles.go adds the subresource to the default ClusterRoles.
//
// The disruption controller does not watch DaemonSets, so it misses a replica count that changes while
// no pod does. refresher.go watches them instead, and budget.go decides what to write to a budget's
// status so that the controller computes it again. It misses a count that changes and changes back while
// its watch is broken.
package daemonsetscale
