package stock

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// run serves until the command's context ends.
func (c Command) run(cmd *cobra.Command, flags *options.ServerRunOptions) error {
	// Logging comes first, so that all that follows is written in the format the user chose.
	if err := logsapi.ValidateAndApply(flags.Logs, utilfeature.DefaultFeatureGate); err != nil {
		return err
	}
	cliflag.PrintFlags(cmd.Flags())

	if err := c.CompleteGates(); err != nil {
		return err
	}
	reportVersion(flags.GenericServerRunOptions)
	opts, err := complete(cmd.Context(), flags)
	if err != nil {
		return err
	}
	announce(flags)

	server, err := newServer(opts)
	if err != nil {
		return err
	}
	if err := c.Attach(server); err != nil {
		return err
	}
	chain, err := server.build()
	if err != nil {
		return err
	}
	prepared, err := chain.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(cmd.Context())
}

// complete fills in defaults and refuses flags that contradict each other.
func complete(ctx context.Context, flags *options.ServerRunOptions) (options.CompletedOptions, error) {
	opts, err := flags.Complete(ctx)
	if err != nil {
		return opts, err
	}
	if err := utilerrors.NewAggregate(opts.Validate()); err != nil {
		return opts, err
	}
	// Informers publish their metrics under this name.
	opts.InformerName, err = cache.NewInformerName("kube-apiserver")
	return opts, err
}

// announce publishes what is running, in the log lines and metrics where operators look on stock.
func announce(flags *options.ServerRunOptions) {
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	flags.GenericServerRunOptions.ComponentGlobalsRegistry.AddMetrics()

	klog.Infof("Version: %+v", versionInfo())
	var settings []any
	for _, name := range []string{"GOGC", "GOMAXPROCS", "GOTRACEBACK"} {
		settings = append(settings, name, os.Getenv(name))
	}
	klog.InfoS("Golang settings", settings...)
}
