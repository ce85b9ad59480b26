// Package testenv starts truescale's kube-apiserver on a throwaway etcd, for Go tests.
//
//	func TestScale(t *testing.T) {
//		env := testenv.Start(t, testenv.Options{CRDPaths: []string{"config/crd"}})
//		client := kubernetes.NewForConfigOrDie(env.Config)
//		...
//	}
//
// Starting an environment takes several seconds, so let the tests of a package share one: call [New] in
// TestMain, and give each test its own namespace.
//
// Unlike controller-runtime's envtest, it can also run the stock controllers and the scheduler, with
// simulated nodes on which pods become Ready and are deleted. No container runs.
//
// With [Options.Webhooks], the API server calls admission and conversion webhooks that the test serves.
//
// This module depends on neither the server nor controller-runtime, so the module of the test chooses
// its own version of client-go. The programs are built once with the go tool, and kept in the user's cache
// directory, unless [Options.BinDir] or the environment variable TRUESCALE_BIN_DIR names a folder that
// already has them. Everything listens on the loopback address, with TLS and RBAC.
//
// A module that imports the server builds the programs with the versions in its own go.mod. Any other gets those of
// the truescale release that matches this module, or of the checkout that a replace line points at. A build needs the
// go command and bash, and does not change the module's go.mod.
//
// Each simulated node has room for 1000 pods, 64 CPUs and 256 GiB. Init containers complete at once, readiness gates
// are honoured, probes are ignored, and a pod never ends by itself. Pod addresses come from 198.18.0.0/15.
package testenv
