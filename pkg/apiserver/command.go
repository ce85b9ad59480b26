package apiserver

import (
	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/admission"
	genericoptions "k8s.io/apiserver/pkg/server/options"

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
	return server.NewCommand(func(options *genericoptions.AdmissionOptions) error {
		return addAdmissionPlugins(options, opts.AdmissionPlugins)
	})
}
