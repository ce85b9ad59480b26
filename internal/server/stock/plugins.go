package stock

import (
	"io"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	validatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	mutatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"
	validatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
	"k8s.io/client-go/kubernetes"
	kubeoptions "k8s.io/kubernetes/pkg/kubeapiserver/options"
)

// NewAdmissionPlugins returns a registry of all stock admission plugins. The plugin for mutating policies knows
// the schema of a Scale if enabled returns true when the plugin is built.
//
// The registry is built anew because a registry lets no plugin be replaced. If a Kubernetes release adds
// a plugin that is missing here, the server refuses to start and names it.
func NewAdmissionPlugins(enabled func() bool) *admission.Plugins {
	plugins := admission.NewPlugins()
	for _, register := range []func(*admission.Plugins){
		kubeoptions.RegisterAllAdmissionPlugins,
		lifecycle.Register, mutatingwebhook.Register, validatingpolicy.Register, validatingwebhook.Register,
	} {
		register(plugins)
	}
	plugins.Register(mutatingpolicy.PluginName, func(config io.Reader) (admission.Interface, error) {
		stock, err := mutatingpolicy.NewPlugin(config)
		if err != nil || !enabled() {
			return stock, err
		}
		return mutatingPolicyPlugin{stock}, nil
	})
	return plugins
}

type mutatingPolicyPlugin struct {
	*mutatingpolicy.Plugin
}

// SetExternalKubeClientSet implements initializer.WantsExternalKubeClientSet.
func (p mutatingPolicyPlugin) SetExternalKubeClientSet(client kubernetes.Interface) {
	p.Plugin.SetExternalKubeClientSet(clientSet{client})
}
