// Package stock holds the seams: the places where truescale reaches into kube-apiserver by way of something
// that Kubernetes does not promise. The features use this package instead, so it is nearly all that a new
// minor release of Kubernetes touches. docs/following-kubernetes.md lists each seam with its test.
//
//   - command.go, run.go, version.go and imports.go stand in for the stock command.
//   - server.go builds the stock server, and has the points at which a feature attaches to it.
//   - storage.go gives access to the storage that the server builds for each resource.
//   - workloads.go, scope.go and apps.go are about built-in kinds.
//   - crdstorage.go, crdprobe.go and crdscope.go are about the handler of custom resources.
//   - plugins.go, scaleschema.go, validators.go and bindings.go are about admission.
//   - update.go is about the handlers of updates and patches.
package stock
