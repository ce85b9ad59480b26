// Package scaling sets the replica count of any scalable kind, and waits until the change has really
// happened. It works against truescale and against a stock kube-apiserver.
//
// [Client.Find] looks a kind up in discovery and returns a [Workload]. Scaling it is two calls:
//
//	change, err := web.Scale(ctx, 5, scaling.ScaleOptions{FieldManager: "release-bot"})
//	status, err := web.Wait(ctx, change, scaling.WaitOptions{Goal: scaling.Available | scaling.OldPodsGone})
//
// [Workload.Scale] writes through /scale, under optional [Preconditions]. [Workload.Wait] follows the
// [Change] until a [Goal] is met or the context ends. It uses the rights that the caller has: with none
// but get on /scale it polls that, and with more it watches the workload, checks observedGeneration,
// and names the [Blocker] that holds the change up.
//
// Each outcome other than success has a type, for errors.As:
//
//   - [NotScalableError]: the kind has no /scale that can be written.
//   - [PreconditionError]: the workload is not as the caller expected. Nothing was written.
//   - [SupersededError]: another writer changed the count.
//   - [DeletedError]: the workload was deleted, or replaced by one of the same name.
//   - [TimeoutError]: the deadline passed. It carries the last [Status], with the blocker.
//   - [BlockedError]: a blocker was found, and the caller asked to fail on one.
//   - [CannotTellError]: nothing that the caller may read says whether the goal is met.
//
// The server's refusals are wrapped, so that apierrors.IsForbidden and its kin work.
//
// [Workload.Status] reads the state once, and [Workload.Ownership] says which field managers own the
// count.
package scaling
