// The truescale command runs a local cluster, and checks how any cluster treats /scale.
package main

import (
	"os"

	"github.com/truescale/truescale/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
