package controllers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// atMost is a budget with an integer maxUnavailable.
func atMost(unavailable int32) form {
	return form{fmt.Sprint("max-", unavailable), policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(unavailable))}}
}

// In an update with maxSurge, one of three nodes has two pods. The second pod must neither pay for the
// eviction of another node's only pod, nor use up the budget while it starts.
func TestSurgePodDoesNotChangeWhatABudgetAllows(t *testing.T) {
	t.Parallel()
	for _, allowed := range []int32{0, 1} {
		f := atMost(allowed)
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, cluster.Get(t).Config)
			for number := 1; number <= 3; number++ {
				s.addNode(number)
			}
			s.addDaemonSet(f.name)
			s.addBudget(f)
			s.awaitDaemonSet(f.name, 3, 0, 3)
			awaitReadyPods := func(pods int32) {
				t.Helper()
				framework.Eventually(t, func(c *assert.CollectT) { s.checkBudget(c, f, pods, pods, allowed) })
			}

			surge := s.startSurge(f)
			s.dropBudgetStatus(f)
			awaitReadyPods(3)

			s.holdUnready(surge, false)
			awaitReadyPods(4)
			s.holdUnready(surge, true)
			awaitReadyPods(3)
			s.holdUnready(surge, false)
			awaitReadyPods(4)

			assert.Equal(t, allowed, s.evictAll(f, false))
		})
	}
}

// 30% of three pods allows one eviction, and 30% of four would allow two.
func TestAPercentageIsNeverTakenOfASurgePod(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Get(t).Config)
	f := form{"max-30-percent", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromString("30%"))}}
	for number := 1; number <= 3; number++ {
		s.addNode(number)
	}
	s.addDaemonSet(f.name)
	s.addBudget(f)
	s.awaitDaemonSet(f.name, 3, 0, 3)

	surge := s.startSurge(f)
	s.holdUnready(surge, false)
	s.awaitSyncFailed(f, `the percentage in the budget "max-30-percent" would allow too many evictions`)
	assert.Zero(t, s.evictAll(f, false))

	s.holdUnready(surge, true)
	framework.Eventually(t, func(c *assert.CollectT) { s.checkBudget(c, f, 3, 3, 1) })
}

// awaitSyncFailed waits until the disruption controller has given up on a budget, for this cause.
func (s *site) awaitSyncFailed(f form, cause string) {
	s.t.Helper()
	framework.Eventually(s.t, func(c *assert.CollectT) {
		budget, err := s.client.PolicyV1().PodDisruptionBudgets(s.namespace).Get(s.t.Context(), f.name, metav1.GetOptions{})
		require.NoError(c, err)
		require.Len(c, budget.Status.Conditions, 1)
		assert.Equal(c, policyv1.SyncFailedReason, budget.Status.Conditions[0].Reason)
		assert.Contains(c, budget.Status.Conditions[0].Message, cause)
	})
}

// startSurge starts an update that stays at its first node, and returns the name of the new pod, which is
// not ready. Once it is, minReadySeconds keeps the old pod beside it for an hour.
func (s *site) startSurge(f form) (surge string) {
	s.t.Helper()
	// The old pods must count as available, or the controller replaces all of them at once.
	for _, pod := range s.pods(s.t, f) {
		s.patchPod(pod.Name, `{"status":{"conditions":[{"type":"Ready","lastTransitionTime":"2001-01-01T00:00:00Z"}]}}`, "status")
	}
	s.patchDaemonSet(s.t, f.name, `{"spec":{"minReadySeconds":3600}}`)
	framework.Eventually(s.t, func(c *assert.CollectT) {
		ds := s.patchDaemonSet(c, f.name, `{}`)
		assert.Equal(c, ds.Generation, ds.Status.ObservedGeneration)
		assert.Equal(c, ds.Status.DesiredNumberScheduled, ds.Status.NumberAvailable)
	})

	s.patchDaemonSet(s.t, f.name, fmt.Sprintf(`{"spec":{
		"updateStrategy":{"rollingUpdate":{"maxSurge":1,"maxUnavailable":0}},
		"template":{"metadata":{"annotations":{%q:"true"}}}}}`, testenv.HoldUnreadyAnnotation))
	framework.Eventually(s.t, func(c *assert.CollectT) {
		pods := s.pods(c, f)
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Annotations[testenv.HoldUnreadyAnnotation] != "" })
		require.GreaterOrEqual(c, i, 0, "there is no new pod")
		surge = pods[i].Name
	})
	return surge
}

func (s *site) holdUnready(pod string, hold bool) {
	s.t.Helper()
	s.patchPod(pod, fmt.Sprintf(`{"metadata":{"annotations":{%q:"%t"}}}`, testenv.HoldUnreadyAnnotation, hold))
}

func (s *site) patchPod(name, patch string, subresource ...string) {
	s.t.Helper()
	_, err := s.client.CoreV1().Pods(s.namespace).Patch(s.t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(s.t, err)
}
