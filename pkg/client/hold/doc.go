// Package hold keeps a workload's replica count through any deploy, whichever tool sends it.
//
//	ReplicaHold objects ──► the reconciler ──► a ledger on the Namespace ──► admission
//	 what people want       which counts follow      what is in force
//
// [Client.Hold] pins the count of any scalable kind. A write to the workload still succeeds and changes
// everything else, and a write of another count to /scale is refused. It can bound the count instead, and can end at a
// time. [Client.HoldRef] holds a CronJob or a whole namespace. Holds stack, and the lowest count wins.
// [Client.Resume] lifts a hold. After the last, the workload gets what the deploys in between asked for, or the
// count that it had.
//
// The reconciler (reconcile.go) runs in truescale's API server, in a [Controller], and once in each call of a
// [Client] whose user is an administrator. Any number may run at a time, and any may be killed at any point,
// because each of its writes is conditional on what it has read.
//
// truescale's server enforces the ledger itself. On a stock server, admission policies do (manifests/). They take no
// parameters, so they act from the moment a server starts, and cost other API servers nothing. [Client.Install]
// adds them, together with those for the label [AutoscalerWinsLabel].
//
// A server learns of a change a moment after it is stored. Install, Hold and Resume therefore return only when a
// dry run has shown their effect, and give up after two minutes.
package hold
