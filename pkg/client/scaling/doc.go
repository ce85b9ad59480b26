// Package scaling sets the replica count of any scalable kind, and waits until the change has really
// happened. It works against truescale and against a stock kube-apiserver.
//
// [Client.Find] looks a kind up in discovery and returns a [Workload]. Scaling it takes two calls:
//
//	change, err := web.Scale(ctx, 5, scaling.ScaleOptions{FieldManager: "release-bot"})
//	status, err := web.Wait(ctx, change, scaling.WaitOptions{Goal: scaling.Available | scaling.OldPodsGone})
//
// [Workload.Scale] writes to the scale subresource, under optional [Preconditions]. [Workload.Wait] follows the
// [Change] until a [Goal] is met or the context ends.
//
// A wait uses whatever permissions the caller has. With permission to get the scale subresource and nothing else,
// it polls that. With permission to get and watch the workload, it also checks observedGeneration and availability.
// With permission to list pods and ReplicaSets, it checks the workload's status against them before it reports
// success, and it can name the [Blocker] that holds the change up.
//
// Each outcome other than success has a type, for errors.As:
//
//   - [NotScalableError]: the kind has no scale subresource that can be written.
//   - [PreconditionError]: the workload is not as the caller expected. Nothing was written.
//   - [SupersededError]: another writer changed the replica count.
//   - [DeletedError]: the workload was deleted, or replaced by one of the same name.
//   - [TimeoutError]: the deadline passed. It carries the last [Status], with the blocker.
//   - [BlockedError]: a blocker was found, and the caller asked to fail on one.
//   - [CannotTellError]: nothing that the caller may read says whether the goal is met.
//
// The server's errors are wrapped, so that functions such as apierrors.IsForbidden work on them.
//
// [Workload.Status] reads the state once, and [Workload.Ownership] says which field managers own the
// replica count.
//
// # What a wait checks
//
// A status is a summary that a controller wrote some time ago. So a wait succeeds only when all of these agree, as far
// as the caller may read them:
//
//  1. The workload's status meets the goal, and its observedGeneration is current.
//  2. For a Deployment, every ReplicaSet's observedGeneration is current, and none asks for more pods than the
//     Deployment does.
//  3. The pods meet the goal. That includes those of a deleted ReplicaSet, and leaves out those of other workloads
//     that the selector happens to match. If a built-in workload has no pods, and its status is not from
//     kube-controller-manager, as in a test, the status is believed.
//
// With only the scale subresource to read, there is no observedGeneration, so a status from before the change can pass
// for the result. Even with TrustStatus, OldPodsGone needs permission to list pods, unless the workload is a StatefulSet
// or reports status.terminatingReplicas. A StatefulSet's blockers need permission to list events.
//
// A server that has just started answers 403 until it has loaded its roles. Scale and Wait outlast that.
//
// # Custom resources
//
// A wait reads the replica count and the selector from the scale subresource. From the status it reads
// observedGeneration, replicas, availableReplicas or else readyReplicas, and the condition ReplicaFailure.
//
//   - A resource with no status shows 0 replicas. That counts only with a sign of a controller, which has
//     [WaitOptions.StatusGrace] to give one.
//   - With no observedGeneration, the status is taken to be current. One that is a string is read as a number. If it is
//     no generation at all, [Status.Warning] says so, and the pods decide.
//   - If a replica is something else than a pod, such as a shard, replicas are compared with replicas and pods with pods.
//   - If status.replicas counts more than the scale subresource and its selector, as during a blue-green rollout, the
//     wait goes by the latter.
//   - OldPodsGone also waits for pods outside the selector, such as the workers of a LeaderWorkerSet. It finds them by the
//     selector's labels whose value is the workload's name, and needs permission to get StatefulSets and ReplicaSets.
//   - If the selector finds no pod at all, the status is believed, because some kinds select other objects.
//
// # On a stock server
//
// A stock server records no owner for a write to the scale subresource that sets 0, or that changes a count that nobody
// owns. [SupersededError.By] and [Ownership.Owners] are then empty, and the next apply overwrites the count without a
// conflict. Inside an atomic struct, or across API versions, the old owner can stay, and reverts the count at its next
// apply. While a custom resource's count is unset, preconditions need permission to get the workload.
package scaling
