// Package daemonsetscale makes disruption budgets work on DaemonSet pods, with the stock
// kube-controller-manager.
//
// The disruption controller asks a pod's owner for its /scale to learn how many pods to expect, so
// most of the work is to serve daemonsets/scale:
//
//   - count.go says what a DaemonSet counts.
//   - rest.go is the endpoint, and provider.go puts it into the apps group, and with that into
//     routes, discovery and OpenAPI.
//   - readonly.go explains to every writer why the count cannot be set.
//   - roles.go extends the default roles.
//
// The controller does not watch DaemonSets, so it misses a count that changes with no pod event.
// refresher.go watches them in its place, and budget.go decides what to write to a budget's status
// so that the controller computes it again.
package daemonsetscale
