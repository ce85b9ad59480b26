// Package ownership moves a workload's replica count between a manifest and an autoscaler without
// changing it, and predicts what the next deploy will do to it. It works for every scalable kind, against
// truescale and against a stock kube-apiserver. It is the logic behind "kubectl replicas owners",
// "handover" and "release".
//
// Find the workload with the scaling package, whose [scaling.Workload.Ownership] lists the field managers
// that own the count. Then:
//
//   - [Client.Forecast] says whether the next deploy would conflict on the count, overwrite it or reset it.
//   - [Client.Handover] makes it safe to delete the count from the manifest. Without it, the deploy that
//     drops the count removes the field, and a Deployment falls to one replica.
//   - [Client.Release] removes field managers' claims on the count, so that the manifest can set it again
//     without a conflict.
//
// # The deployer
//
// What a deploy does depends on the tool that sends it. The package calls that tool the deployer. Unless a
// [Deployer] names it, it is the first of these that the object shows:
//
//  1. Helm, if the object has the annotations of a release. Helm's record of the release has the method. If one of
//     the next three has written since, that may be the deployer too.
//  2. "kubectl replace", if it has written since the last apply.
//  3. The field manager whose server-side apply owns the most fields. Flux and Argo CD are known by their
//     field managers' names, and always force conflicts. Any other is assumed not to.
//  4. Client-side "kubectl apply", if the object has the last-applied-configuration annotation.
//
// With none of them, the deploy may be either kind of apply, or a replace. A forecast covers all that is
// possible, and has a [Doubt] where the results differ.
//
// # Permissions
//
// Handover and Release need get and patch on the workload, and so do the dry runs of Forecast. Forecast and
// Handover read Helm's record of a release if they may list Secrets in the release's namespace.
package ownership
