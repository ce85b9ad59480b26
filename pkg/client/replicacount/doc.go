// Package replicacount knows the replica count of a workload: where it is, who owns it, and what becomes of
// it in a write. truescale's API server, its kubectl plugin and the rest of this library all ask here, so
// they cannot disagree. The package sends no request.
//
// A scaler is a field manager that writes through the scale subresource, or that owns nothing of the spec
// but the count: the HorizontalPodAutoscaler, KEDA, Flagger, "kubectl scale". Any other field manager is a
// deployer: Helm, Flux, "kubectl apply", an operator that writes its child.
//
//   - A [Definition] is a CustomResourceDefinition. It yields a [Field], which says where the count is.
//   - [Field.Owners] finds the owners of the count in managedFields, and tells the scalers among them.
//   - [Targets] says whether an autoscaler is in charge of a workload.
//   - [Decide] is the rule by which the server keeps a count.
package replicacount
