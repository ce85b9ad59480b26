package stock

import (
	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server/flagz"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	"k8s.io/component-base/term"
	"k8s.io/component-base/version/verflag"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// Command is what a kube-apiserver command does in place of the stock one. All its fields are required.
type Command struct {
	// Admission changes the admission options before they are bound to flags. Its error ends the command
	// when that runs.
	Admission func(*genericoptions.AdmissionOptions) error
	// CompleteGates is called once the flags have been parsed, before anything reads a feature gate.
	CompleteGates func() error
	// Attach adds features to the server before it is built.
	Attach func(*Server) error
}

// New returns the command. Like the stock one it installs the process's signal handler, so call it only once.
func (c Command) New() *cobra.Command {
	// The stock command supplies the name, help text, argument check and signal context. It keeps
	// its options to itself, so the flags are bound again to options that we can reach.
	cmd := app.NewAPIServerCommand()
	cmd.ResetFlags()

	serverOptions := options.NewServerRunOptions()
	pluginErr := c.Admission(serverOptions.Admission.GenericAdmission)
	bindFlags(cmd, serverOptions)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if pluginErr != nil {
			return pluginErr
		}
		if printVersionIfRequested(cmd) {
			return nil
		}
		return c.run(cmd, serverOptions)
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
