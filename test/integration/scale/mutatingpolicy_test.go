package scale

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
)

// holdAtSix installs a policy of type ApplyConfiguration that sets the count of the subject's Scale.
func (s *subject) holdAtSix() {
	s.play(scenario.Accepted(deploy(3)))
	name, client := metav1.ObjectMeta{Name: s.namespace}, s.kube.AdmissionregistrationV1()
	_, err := client.MutatingAdmissionPolicies().Create(s.Context(), &admissionv1.MutatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.MutatingAdmissionPolicySpec{
			MatchConstraints:   s.matching(s.updatesOf("v1", "/scale")),
			ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
			Mutations: []admissionv1.Mutation{{
				PatchType:          admissionv1.PatchTypeApplyConfiguration,
				ApplyConfiguration: &admissionv1.ApplyConfiguration{Expression: "Object{spec: Object.spec{replicas: 6}}"},
			}},
		},
	}, metav1.CreateOptions{})
	require.NoError(s, err)
	_, err = client.MutatingAdmissionPolicyBindings().Create(s.Context(), &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: name,
		Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: name.Name},
	}, metav1.CreateOptions{})
	require.NoError(s, err)
}

func TestAnApplyConfigurationPolicyMutatesAScale(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.holdAtSix()
		s.eventually(func(c *assert.CollectT) {
			reply, err := s.caller.Send(s.Context(), s.put("ops", "4").With("dryRun=All"))
			require.NoError(c, err)
			assert.Contains(c, reply.Body, `"spec":{"replicas":6}`)
		})
		s.play(scenario.Accepted(scale("ops", 4), scenario.Count(6), scenario.Owners("ops/scale")))
	})
}

func TestAnApplyConfigurationPolicyBreaksScaleOnStock(t *testing.T) {
	t.Parallel()
	s := newSite(t, gatesOff).subject(workload.Deployment)
	s.holdAtSix()
	s.await(http.StatusForbidden, s.put("ops", "4").With("dryRun=All"))
}
