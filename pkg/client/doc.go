// Package client is the root of truescale's client library. It holds no code:
// each job has a package of its own.
//
//   - [github.com/truescale/truescale/pkg/client/scaling] sets the replica
//     count of any scalable kind and waits for a stated goal.
//   - [github.com/truescale/truescale/pkg/client/rollover] moves replicas
//     from one workload to another.
//   - [github.com/truescale/truescale/pkg/client/ownership] moves the
//     replica count between a manifest and an autoscaler, and predicts what the
//     next deploy will do to it.
//   - [github.com/truescale/truescale/pkg/client/replicacount] knows where a
//     kind keeps its count, who owns it, and when the server keeps it.
//   - [github.com/truescale/truescale/pkg/client/hold] keeps a replica count
//     through any deploy, with admission policies.
//   - [github.com/truescale/truescale/pkg/client/reservation] adds and
//     removes consumers of a ResourceClaim, from many processes at once.
//   - [github.com/truescale/truescale/pkg/client/apply] gives a controller
//     one write path, with a switch between Update and server-side apply.
//
// The library is a Go module of its own, built on client-go. It does not depend
// on k8s.io/kubernetes and needs no replace lines. It works against an
// unmodified kube-apiserver too, and each package says where that server's
// faults show through.
//
// Every call that talks to the server takes a context. Errors name the object
// and can be told apart with [errors.Is] and [errors.As].
package client
