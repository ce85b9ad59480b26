package stock

import (
	"k8s.io/apiserver/pkg/admission"
	validatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	validatingwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
	genericoptions "k8s.io/apiserver/pkg/server/options"
)

// Validators returns the admission plugins that run validating policies and validating webhooks. They are
// the admission chain's own instances, so no policy is watched or compiled twice.
func (s *Server) Validators() admission.Interface {
	return admission.NewChainHandler(s.validators...)
}

// collectValidators notes the plugins as the admission chain is built from options.
func (s *Server) collectValidators(options *genericoptions.AdmissionOptions) {
	options.Decorators = append(options.Decorators, admission.DecoratorFunc(func(plugin admission.Interface, name string) admission.Interface {
		if name == validatingpolicy.PluginName || name == validatingwebhook.PluginName {
			s.validators = append(s.validators, plugin)
		}
		return plugin
	}))
}
