package controllers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/test/integration/framework"
)

// withDeployment is the outcome when each budget also covers a Deployment of two pods.
var withDeployment = outcome{expected: 6, healthy: 6, allowed: [...]int32{5, 3, 1, 2}}

// Each case starts from a ready DaemonSet on four nodes under each form of budget. No pod can be
// created from then on, so the evictions that succeed are exactly those that the budget allows.
func TestBudgetsAllowExactlyTheRightEvictions(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name         string
		deployment   bool
		then         func(*site)
		concurrently bool
		want         outcome
	}{
		{name: "steady state", concurrently: true, want: fourReady},
		{name: "two nodes tainted", then: taintTwoNodes, want: fourReady},
		{name: "node added whose pod a quota blocks", then: func(s *site) { s.addNode(5) }, want: fifthBlocked},
		{
			name: "node removed with its pod",
			then: func(s *site) { s.removeNode(4) },
			want: outcome{expected: 3, healthy: 3, allowed: [...]int32{2, 1, 1, 1}},
		},
		{
			name: "node removed that had no pod",
			then: func(s *site) {
				s.addNode(5)
				s.awaitOutcome(fifthBlocked)
				s.removeNode(5)
				for _, f := range forms {
					s.awaitDaemonSet(f.name, 4, 0, 4)
				}
			},
			want: fourReady,
		},
		{name: "with a Deployment", deployment: true, concurrently: true, want: withDeployment},
		{
			name:       "with a Deployment, node added whose pod a quota blocks",
			deployment: true,
			then:       func(s *site) { s.addNode(5) },
			want:       outcome{expected: 7, healthy: 6, allowed: [...]int32{5, 2, 0, 2}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, cluster.Get(t).Config)
			s.populate()
			s.awaitOutcome(fourReady)
			if tc.deployment {
				s.addDeployments()
			}
			s.blockNewPods()
			if tc.then != nil {
				tc.then(s)
			}

			s.awaitOutcome(tc.want)
			for i, f := range forms {
				s.checkOnlyStatusChanged(f)
				assert.Equal(t, tc.want.allowed[i], s.evictAll(f, tc.concurrently), "evictions under %s", f.name)
			}
		})
	}
}

// If a DaemonSet without a status had the replica count 0, the budget would expect only the Deployment's
// pods, and would allow all of the DaemonSet's to be evicted.
func TestBudgetFailsSafeWhileADaemonSetHasNoStatus(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Get(t).Config)
	s.populate()
	s.addDeployments()
	for _, f := range countingForms {
		s.takeOverStatus(f.name)
	}

	framework.Eventually(t, func(c *assert.CollectT) {
		for _, f := range countingForms {
			s.setStatus(c, f.name, appsv1.DaemonSetStatus{})
		}
		s.checkFailed(c, "has no status yet")
	})
	for _, f := range countingForms {
		assert.Zero(t, s.evictAll(f, false), "evictions under %s", f.name)
	}

	// The controller does not retry a failed budget, and no pod changes here.
	for _, f := range countingForms {
		s.setStatus(t, f.name, appsv1.DaemonSetStatus{ObservedGeneration: 1, DesiredNumberScheduled: 4})
	}
	s.awaitOutcome(withDeployment)
}

// The pod of a deleted Node stays ready for a while. It must not stand in for the pod that another node lacks.
func TestBudgetFailsSafeWhileADeletedNodeHasAReadyPod(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Get(t).Config)
	s.populate()
	s.blockNewPods()
	s.addNode(5)
	s.awaitOutcome(fifthBlocked)

	s.deleteNode(4)
	for _, f := range forms {
		s.awaitDaemonSet(f.name, 4, 0, 3)
	}
	framework.Eventually(t, func(c *assert.CollectT) { s.checkFailed(c, "has a ready pod on a Node that was deleted") })
	for _, f := range countingForms {
		assert.Zero(t, s.evictAll(f, false), "evictions under %s", f.name)
	}

	s.collectPods(4)
	s.awaitOutcome(outcome{expected: 4, healthy: 3, allowed: [...]int32{2, 1, 0, 1}})
}

func (s *site) addDeployments() {
	s.t.Helper()
	for _, f := range forms {
		s.addDeployment(f.name, 2)
	}
	s.awaitOutcome(withDeployment)
}

// taintTwoNodes leaves all four pods running, while only two are desired.
func taintTwoNodes(s *site) {
	s.taintNode(3)
	s.taintNode(4)
	for _, f := range forms {
		s.awaitDaemonSet(f.name, 2, 2, 2)
		// The count stays 4, so nothing else would make the disruption controller read it again.
		s.dropBudgetStatus(f)
	}
}

func (s *site) dropBudgetStatus(f form) {
	s.t.Helper()
	_, err := s.client.PolicyV1().PodDisruptionBudgets(s.namespace).Patch(s.t.Context(), f.name, types.MergePatchType,
		[]byte(`{"status":null}`), metav1.PatchOptions{FieldManager: "kube-controller-manager"}, "status")
	require.NoError(s.t, err)
}

// checkOnlyStatusChanged must run before the first eviction, which adds a field manager of its own.
func (s *site) checkOnlyStatusChanged(f form) {
	s.t.Helper()
	budget := s.budget(s.t, f)
	assert.Equal(s.t, f.budget().Spec, budget.Spec)
	assert.EqualValues(s.t, 1, budget.Generation)
	assert.Empty(s.t, budget.Labels)
	assert.Empty(s.t, budget.Annotations)

	var managers []string
	for _, entry := range budget.ManagedFields {
		managers = append(managers, entry.Manager)
	}
	assert.ElementsMatch(s.t, []string{testManager, "kube-controller-manager"}, managers, "managers of %s", f.name)
}
