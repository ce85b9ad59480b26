// Package rollover moves replicas from one workload to another, as OpenShift's deployer does between
// ReplicationControllers. The two workloads may be of any scalable kinds.
//
// [NewPlan] reads both workloads and works out the steps, without writing. [Plan.Run] carries them out:
//
//	plan, err := rollover.NewPlan(ctx, blue, green, rollover.Options{Strategy: rollover.Rolling})
//	err = plan.Run(ctx, rollover.RunOptions{})
//
// [Recreate] stops every old pod, starts one new pod, and starts the rest once that one is available. [Rolling]
// alternates between starting new pods and stopping old ones, within a maximum surge and a maximum of
// unavailable replicas.
//
// A rollover can be interrupted at any point. To continue it, plan and run it again. To go back, swap the two
// workloads. Halfway through, their replica counts no longer add up to the original total, so Run stores the
// total in the [Annotation] of the new workload until it is done.
//
// Every write has the precondition that the replica count is still the one that the previous step left. So a
// rollover stops with an error rather than fight an autoscaler or another rollover. Its errors are those of
// package scaling, and [UnfinishedError].
//
// # Limits
//
// The annotation takes permission to get both workloads and to patch the new one, unless [Options.Replicas] states the
// total. NewPlan refuses a workload that has replicas while its spec sets no count. [Options.MaxUnavailable] relies on the
// old workload to remove its unready pods first, but a StatefulSet removes the highest ordinal, ready or not.
package rollover
