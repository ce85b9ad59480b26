package controllers

import (
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// recomputingReason is on a budget from the server's mark until the controller's next write.
const recomputingReason = "DaemonSetCountChanged"

// form is one of the four ways to write a budget.
type form struct {
	name string
	spec policyv1.PodDisruptionBudgetSpec
}

var forms = [4]form{
	{"min-1", policyv1.PodDisruptionBudgetSpec{MinAvailable: ptr.To(intstr.FromInt32(1))}},
	{"min-50-percent", policyv1.PodDisruptionBudgetSpec{MinAvailable: ptr.To(intstr.FromString("50%"))}},
	{"max-1", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: ptr.To(intstr.FromInt32(1))}},
	{"max-30-percent", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: ptr.To(intstr.FromString("30%"))}},
}

// countingForms ask the pods' owners for their counts. An integer minAvailable does not.
var countingForms = forms[1:]

// outcome is what the budgets of a site come to.
type outcome struct {
	// expected is the owners' count, and healthy the number of ready pods.
	expected, healthy int32
	// allowed is the number of evictions under each of the forms, in their order.
	allowed [len(forms)]int32
}

// fourReady is the outcome for a DaemonSet that is ready on four nodes, and fifthBlocked that after a
// fifth node has come whose pod cannot be created.
var (
	fourReady    = outcome{expected: 4, healthy: 4, allowed: [...]int32{3, 2, 1, 2}}
	fifthBlocked = outcome{expected: 5, healthy: 4, allowed: [...]int32{3, 1, 0, 1}}
)

// populate adds four nodes and, for each form, a ready DaemonSet under a budget of that form.
func (s *site) populate() {
	s.t.Helper()
	for number := 1; number <= 4; number++ {
		s.addNode(number)
	}
	for _, f := range forms {
		s.addDaemonSet(f.name)
		_, err := s.client.PolicyV1().PodDisruptionBudgets(s.namespace).Create(s.t.Context(), f.budget(), metav1.CreateOptions{FieldManager: testManager})
		require.NoError(s.t, err)
	}
	for _, f := range forms {
		s.awaitDaemonSet(f.name, 4, 0, 4)
	}
}

func (f form) budget() *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: f.name}, Spec: f.spec}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{budgetLabel: f.name}}
	return budget
}

func (s *site) budget(c require.TestingT, f form) *policyv1.PodDisruptionBudget {
	budget, err := s.client.PolicyV1().PodDisruptionBudgets(s.namespace).Get(s.t.Context(), f.name, metav1.GetOptions{})
	require.NoError(c, err)
	return budget
}

func conditionOf(budget *policyv1.PodDisruptionBudget) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition), metav1.Condition{})
}

// awaitOutcome waits until the disruption controller has computed it for every form.
func (s *site) awaitOutcome(want outcome) {
	s.t.Helper()
	eventually(s.t, func(c *assert.CollectT) { s.checkOutcome(c, want) })
}

func (s *site) checkOutcome(c *assert.CollectT, want outcome) {
	for i, f := range forms {
		budget := s.budget(c, f)
		assert.Contains(c, []string{policyv1.SufficientPodsReason, policyv1.InsufficientPodsReason}, conditionOf(budget).Reason, f.name)
		assert.Equal(c, want.healthy, budget.Status.CurrentHealthy, "currentHealthy of %s", f.name)
		assert.Equal(c, want.allowed[i], budget.Status.DisruptionsAllowed, "disruptionsAllowed of %s", f.name)
		if slices.Contains(countingForms, f) {
			assert.Equal(c, want.expected, budget.Status.ExpectedPods, "expectedPods of %s", f.name)
		}
	}
}

// checkFailed requires that the forms that need a count have failed safe, for the given cause.
func (s *site) checkFailed(c *assert.CollectT, cause string) {
	for _, f := range countingForms {
		budget := s.budget(c, f)
		assert.Equal(c, policyv1.SyncFailedReason, conditionOf(budget).Reason, f.name)
		assert.Contains(c, conditionOf(budget).Message, cause, f.name)
		assert.Zero(c, budget.Status.DisruptionsAllowed, f.name)
	}
}

// evictAll tries to evict every pod under the budget, and returns how many went.
func (s *site) evictAll(f form, concurrently bool) (evicted int32) {
	s.t.Helper()
	pods, err := s.client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: budgetLabel + "=" + f.name})
	require.NoError(s.t, err)

	errs := make([]error, len(pods.Items))
	var evictions sync.WaitGroup
	for i, pod := range pods.Items {
		evictions.Go(func() { errs[i] = s.evict(pod.Name) })
		if !concurrently {
			evictions.Wait()
		}
	}
	evictions.Wait()

	for _, err := range errs {
		if err == nil {
			evicted++
			continue
		}
		require.True(s.t, apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), "not a refusal by the budget: %v", err)
	}
	return evicted
}

// evict asks again while the budget is being recomputed, as any client does after a 429. client-go's
// own retries are off: a budget that has never been computed would hold each eviction for 100 seconds.
func (s *site) evict(pod string) (err error) {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: pod}}
	assert.Eventually(s.t, func() bool {
		err = s.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(s.namespace).Resource("pods").Name(pod).SubResource("eviction").
			Body(eviction).MaxRetries(0).Do(s.t.Context()).Error()
		cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		return !strings.Contains(cause.Message, recomputingReason)
	}, patience, tick)
	return err
}
