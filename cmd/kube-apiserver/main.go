// The kube-apiserver command is the Kubernetes API server with truescale's changes.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/truescale/truescale/pkg/apiserver"
)

func main() {
	os.Exit(cli.Run(apiserver.NewCommand(apiserver.Options{})))
}
