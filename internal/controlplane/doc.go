// Package controlplane runs a Kubernetes control plane as child processes on the loopback address.
// It serves "truescale up", the test environment, and the benchmark and robustness tests.
//
// [Start] opens the data folder (datadir.go), renews the certificates (pki.go), and starts etcd, an
// API server and, on request, the stock controllers and simulated nodes. Each program has a file that
// holds its flags and its test of readiness. A [Process] can be killed, restarted, or swapped for
// another binary; it keeps its port (port.go) and its data. [ControlPlane.AddAPIServer] puts more
// servers on the same etcd.
package controlplane
