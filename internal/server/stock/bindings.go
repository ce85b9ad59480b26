package stock

import (
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
)

// IgnorePolicyBindings makes this server's admission ignore the bindings on which a label has one of the values.
// Clients, and the other servers of the cluster, see them as they are stored. It may be called once.
//
// The policy plugins read bindings from the shared informers, and skip one that names no policy. The transform
// replaces the factory's own, which drops managedFields.
func (s *Server) IgnorePolicyBindings(label string, values ...string) error {
	unbind := func(binding metav1.Object, policyName *string) {
		binding.SetManagedFields(nil)
		if slices.Contains(values, binding.GetLabels()[label]) {
			*policyName = ""
		}
	}
	transform := func(object any) (any, error) {
		switch binding := object.(type) {
		case *admissionv1.MutatingAdmissionPolicyBinding:
			unbind(binding, &binding.Spec.PolicyName)
		case *admissionv1.ValidatingAdmissionPolicyBinding:
			unbind(binding, &binding.Spec.PolicyName)
		}
		return object, nil
	}

	// To ask for an informer starts it, and one for a resource that is not served would keep the server unready.
	served := func(resource string) bool {
		return s.ControlPlane().APIResourceConfigSource.ResourceEnabled(admissionv1.SchemeGroupVersion.WithResource(resource))
	}
	informers := s.ControlPlane().VersionedInformers.Admissionregistration().V1()
	var errs []error
	if served("mutatingadmissionpolicybindings") && utilfeature.DefaultFeatureGate.Enabled(features.MutatingAdmissionPolicy) {
		errs = append(errs, informers.MutatingAdmissionPolicyBindings().Informer().SetTransform(transform))
	}
	if served("validatingadmissionpolicybindings") {
		errs = append(errs, informers.ValidatingAdmissionPolicyBindings().Informer().SetTransform(transform))
	}
	return errors.Join(errs...)
}
