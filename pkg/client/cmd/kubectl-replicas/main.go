// Command kubectl-replicas is a kubectl plugin that shows, sets and hands over a workload's replica count.
package main

import (
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	// kubectl knows these authentication providers, so a kubeconfig may name them.
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/truescale/truescale/pkg/client/internal/plugin"
)

func main() {
	os.Exit(plugin.Main(os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
