// Package keeper judges each write that changes a replica count. It keeps the count where
// [replicacount.Decide] says so, and makes one report of what became of it.
//
// A write passes through it like this:
//
//  1. A filter notes the request in its context, and records its body (request.go, body.go).
//  2. In each attempt, the first admission plugin compares the count before and after (admission.go). If they
//     differ, it gathers the facts and asks for the verdict (judge.go, cluster.go).
//  3. To keep the count, it has the FieldManager serve the write again as if it had not touched the count, so
//     the owners come out as they would for such a write (keep.go).
//  4. When the answer is about to be sent, the filter reports the verdict of the last attempt (report.go).
//
// An apply that conflicts on the count would never get as far as step 2, so conflict.go takes it there.
// Admission sees only a Scale of a write to /scale, so those endpoints ask [KeepsOnScale] instead.
//
// Whether a workload is held is in the ledger on its Namespace. holds.go reads that, and also covers the creation of
// a held workload and its /scale.
package keeper
