// The custom-apiserver command is truescale's kube-apiserver with one more admission plugin.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/truescale/truescale/pkg/apiserver"
)

func main() {
	os.Exit(cli.Run(apiserver.NewCommand(apiserver.Options{
		AdmissionPlugins: []apiserver.AdmissionPlugin{{Name: "ReplicaLimit", New: newReplicaLimit}},
	})))
}
