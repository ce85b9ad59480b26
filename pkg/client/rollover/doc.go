// Package rollover moves replicas from one workload to another, as OpenShift's deployer does between
// ReplicationControllers. The two may be of any scalable kinds.
//
// [NewPlan] reads both workloads and works out the steps, without writing. [Plan.Run] takes them:
//
//	plan, err := rollover.NewPlan(ctx, blue, green, rollover.Options{Strategy: rollover.Rolling})
//	err = plan.Run(ctx, rollover.RunOptions{})
//
// [Recreate] stops every old pod, has one new pod accepted, and then starts the rest. [Rolling] takes
// turns, within a maximum surge and a maximum of unavailable replicas.
//
// A rollover can be interrupted at any point. To go on, plan and run it again; to go back, swap the two
// workloads. Halfway, their counts no longer add up to the original total, so Run keeps that in the
// [Annotation] of the new workload until it is done.
//
// Every write is conditional on the count that the previous step left, so a rollover stops rather than
// fight an autoscaler or another rollover. Its errors are those of package scaling, and [UnfinishedError].
package rollover
