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
	"github.com/truescale/truescale/test/integration/framework"
)

// holdAtSix installs a policy of type ApplyConfiguration that sets the replica count of the subject's
// subresource, or of its main resource.
func (s *subject) holdAtSix(subresource string) {
	s.play(scenario.Accepted(deploy(3)))
	name, client := metav1.ObjectMeta{Name: s.namespace}, s.kube.AdmissionregistrationV1()
	_, err := client.MutatingAdmissionPolicies().Create(s.Context(), &admissionv1.MutatingAdmissionPolicy{
		ObjectMeta: name,
		Spec: admissionv1.MutatingAdmissionPolicySpec{
			MatchConstraints:   s.matching(s.updatesOf("v1", subresource)),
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
		s.holdAtSix("/scale")
		framework.Eventually(s, func(c *assert.CollectT) {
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
	s.holdAtSix("/scale")
	s.caller.Await(s, http.StatusForbidden, s.put("ops", "4").With("dryRun=All"))
}

func TestACountThatAPolicyPutsBackGetsNoWarning(t *testing.T) {
	t.Parallel()
	s := newSite(t, guarded).subject(workload.Deployment)
	s.holdAtSix("")
	framework.Eventually(s, func(c *assert.CollectT) {
		assert.Contains(c, s.caller.Must(c, s.target.Apply("gitops", "image", new(int32(4)))), `"replicas":6`)
	})
	s.read()
	s.play(scenario.Accepted(deployWithoutCount(), scenario.Count(6), noWarning))
}
