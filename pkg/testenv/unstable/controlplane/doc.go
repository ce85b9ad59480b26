// Package controlplane runs a Kubernetes control plane as child processes on the loopback address. It is
// used by "truescale up", by the test environment, and by this project's tests and benchmark.
//
// [Start] opens the data folder (datadir.go) and renews the certificates (pki.go). It then starts etcd,
// an API server and, on request, the stock controllers and simulated nodes. Each program has a file with
// its flags and its readiness probe. A [Process] can be killed, restarted, or swapped for another
// binary, and keeps its port (port.go) and its data when that happens. [ControlPlane.AddAPIServer]
// starts more API servers on the same etcd.
//
// The package is exported only because truescale's main module needs it too. It may change in any release.
//
// # The data folder
//
// The folder holds etcd/, pki/, logs/, the kubeconfig of an administrator, the pid of the process that uses it, and
// its format in the file truescale-format. A newer format is refused. So is a folder that holds other files, or that
// belongs to another user. Missing, damaged or expiring certificates are replaced at the start. If that includes an
// authority, copies of the kubeconfig stop working, but the objects are kept. etcd trusts an authority of its own, so
// a cluster user's certificate gives no access to it.
package controlplane
