package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/pkg/version"

	"github.com/truescale/truescale/internal/product"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of truescale, and of the Kubernetes that it is built on",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info := version.Get()
			kubernetes, _, _ := strings.Cut(info.GitVersion, "+")
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "truescale v%s (Kubernetes %s, %s, %s)\n", product.Version, kubernetes, info.GoVersion, info.Platform)
			return err
		},
	}
}
