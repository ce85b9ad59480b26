// Package nodes stands in for kubelets. No container runs: it only writes what a kubelet would report.
//
// [Register] creates Node objects, and [Run] simulates every Node that carries [SimulatedLabel]. It
// keeps the node Ready and renews its lease (node.go), and it makes the node's pods Running and Ready
// and finishes their deletion (pod.go, podstatus.go). Annotations hold pods unready or slow their end
// (behaviour.go). The rest is left to the stock controllers, as in a real cluster: they taint nodes,
// evict pods, and collect the pods of a deleted node.
package nodes
