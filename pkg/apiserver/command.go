package apiserver

import (
	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/server/flagz"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	"k8s.io/component-base/term"
	"k8s.io/component-base/version/verflag"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/truescale/truescale/internal/server"
)

// Options customises the server. The zero value gives truescale's own kube-apiserver.
type Options struct {
	// AdmissionPlugins are added to the stock ones. They are on by default, obey
	// --disable-admission-plugins, and run in this order after the built-in plugins and before
	// policies, webhooks and quota.
	AdmissionPlugins []AdmissionPlugin
}

// AdmissionPlugin is an admission plugin that is compiled into the server.
type AdmissionPlugin struct {
	// Name is what the admission flags and the admission configuration file call the plugin.
	Name string
	// New builds the plugin. The stock initializers then hand it clients and informers.
	New admission.Factory
}

// NewCommand returns the kube-apiserver command; run it with k8s.io/component-base/cli.Run. Like the
// stock command it installs the process's signal handler, so call it only once.
func NewCommand(opts Options) *cobra.Command {
	// The stock command supplies the name, help text, argument check and signal context. It keeps
	// its options to itself, so the flags are bound again to options that we can reach.
	cmd := app.NewAPIServerCommand()
	cmd.ResetFlags()

	serverOptions := options.NewServerRunOptions()
	serverOptions.Admission.GenericAdmission.Plugins = server.NewAdmissionPlugins()
	pluginErr := addAdmissionPlugins(serverOptions.Admission.GenericAdmission, opts.AdmissionPlugins)
	bindFlags(cmd, serverOptions)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if pluginErr != nil {
			return pluginErr
		}
		if printVersionIfRequested(cmd) {
			return nil
		}
		return run(cmd, serverOptions)
	}
	return cmd
}

func bindFlags(cmd *cobra.Command, serverOptions *options.ServerRunOptions) {
	sections := serverOptions.Flags()
	global := sections.FlagSet("global")
	verflag.AddFlags(global)
	globalflag.AddGlobalFlags(global, cmd.Name(), logs.SkipLoggingConfigurationFlags())

	for _, name := range sections.Order {
		cmd.Flags().AddFlagSet(sections.FlagSet(name))
	}
	serverOptions.Flagz = flagz.NamedFlagSetsReader{FlagSets: sections}

	// Output that is no terminal has width 0, which turns wrapping off.
	width, _, _ := term.TerminalSize(cmd.OutOrStdout())
	cliflag.SetUsageAndHelpFunc(cmd, sections, width)
}
