package server

import (
	"k8s.io/apiserver/pkg/admission"
	validatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	validatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
)

// validators collects the plugins that run validating policies and webhooks, as the admission chain is
// built. They are the chain's own instances, so no policy is watched or compiled twice.
type validators []admission.Interface

var _ admission.Decorator = &validators{}

// Decorate implements admission.Decorator.
func (v *validators) Decorate(plugin admission.Interface, name string) admission.Interface {
	if name == validatingpolicy.PluginName || name == validatingwebhook.PluginName {
		*v = append(*v, plugin)
	}
	return plugin
}
