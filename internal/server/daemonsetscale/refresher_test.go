package daemonsetscale

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

func TestCountOf(t *testing.T) {
	for name, tc := range map[string]struct {
		status appsv1.DaemonSetStatus
		ready  readyPods
		want   count
	}{
		"no status":                    {appsv1.DaemonSetStatus{}, readyPods{}, count{}},
		"fits no node":                 {appsv1.DaemonSetStatus{ObservedGeneration: 1}, readyPods{}, count{0, true}},
		"generation not yet handled":   {appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, readyPods{}, count{3, true}},
		"tainted nodes":                {appsv1.DaemonSetStatus{ObservedGeneration: 1, DesiredNumberScheduled: 2, NumberMisscheduled: 2}, readyPods{nodes: 4}, count{4, true}},
		"two ready pods on a node":     {appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, readyPods{nodes: 3, surplus: 1}, count{4, true}},
		"two on one, none on another":  {appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, readyPods{nodes: 2, surplus: 1}, count{4, true}},
		"a node not yet in the status": {appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, readyPods{nodes: 4}, count{4, true}},
		"a pod on a deleted node":      {appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, readyPods{nodes: 4, stranded: 1}, count{4, false}},
		"overflow":                     {appsv1.DaemonSetStatus{DesiredNumberScheduled: math.MaxInt32, NumberMisscheduled: 1}, readyPods{surplus: 1}, count{math.MaxInt32, true}},
	} {
		assert.Equal(t, tc.want, countOf(tc.status, tc.ready), name)
	}
}

// effect is what a mark does to a budget that allowed one eviction.
type effect string

const (
	untouched effect = "untouched"
	woken     effect = "marked, still allowing"
	refusing  effect = "marked, refusing"
)

func TestMark(t *testing.T) {
	agent, logger, fresh := daemonSet("agent", 4), daemonSet("logger", 2), daemonSet("fresh", 0)
	agent.Spec.Template.Labels = map[string]string{"in": "template"}

	for _, tc := range []struct {
		name string
		// owners are those of the pods that the budget selects; "" is a pod without one.
		owners   []types.UID
		expected int32
		edit     func(*policyv1.PodDisruptionBudget)
		onChange effect
		atStart  effect
	}{
		{name: "current", owners: []types.UID{"agent", "agent"}, expected: 4, onChange: woken, atStart: untouched},
		{name: "expects too few", owners: []types.UID{"agent"}, expected: 3, onChange: refusing, atStart: refusing},
		{name: "expects too many", owners: []types.UID{"agent"}, expected: 5, onChange: refusing, atStart: refusing},
		{name: "two DaemonSets", owners: []types.UID{"agent", "logger"}, expected: 6, onChange: woken, atStart: untouched},
		{name: "a pod without an owner", owners: []types.UID{"agent", ""}, expected: 4, onChange: woken, atStart: untouched},
		{name: "another kind of owner", owners: []types.UID{"agent", "web"}, expected: 4, onChange: refusing, atStart: refusing},
		{name: "an owner without status", owners: []types.UID{"agent", "fresh"}, expected: 4, onChange: refusing, atStart: refusing},
		{name: "over other pods", owners: []types.UID{"logger"}, expected: 1, onChange: untouched, atStart: untouched},
		{
			name: "failed with the right count", owners: []types.UID{"agent"}, expected: 4,
			edit:     func(b *policyv1.PodDisruptionBudget) { b.Status.Conditions[0].Reason = policyv1.SyncFailedReason },
			onChange: woken, atStart: woken,
		},
		{
			name: "pods not cached yet", expected: 3,
			edit:     func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector.MatchLabels = agent.Spec.Template.Labels },
			onChange: refusing, atStart: refusing,
		},
		{
			name: "integer minAvailable", owners: []types.UID{"agent"}, expected: 1,
			edit: func(b *policyv1.PodDisruptionBudget) {
				b.Spec.MaxUnavailable, b.Spec.MinAvailable = nil, b.Spec.MaxUnavailable
			},
			onChange: untouched, atStart: untouched,
		},
		{
			name: "no selector", owners: []types.UID{"agent"}, expected: 1,
			edit:     func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = nil },
			onChange: untouched, atStart: untouched,
		},
		{
			name: "empty selector", owners: []types.UID{"agent"}, expected: 1,
			edit:     func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector.MatchLabels = nil },
			onChange: refusing, atStart: refusing,
		},
		{
			name: "invalid selector", owners: []types.UID{"agent"}, expected: 1,
			edit:     func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector.MatchLabels["in"] = "not a value" },
			onChange: untouched, atStart: untouched,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := &refresher{
				daemonSets: appslisters.NewDaemonSetLister(indexer(t, agent, logger, fresh)),
				pods:       corelisters.NewPodLister(indexer(t, podsOf(tc.owners)...)),
				census:     &census{},
			}
			for atStart, want := range map[bool]effect{false: tc.onChange, true: tc.atStart} {
				budget := allowingOne(tc.expected)
				if tc.edit != nil {
					tc.edit(budget)
				}
				needed, err := r.mark(budget, agent, atStart)
				require.NoError(t, err)
				assert.Equal(t, want, effectOn(t, budget, needed), "atStart: %t", atStart)
			}
		})
	}
}

// The controller may be computing a marked budget with a replica count that has changed again since, so
// the second mark must be a real write.
func TestOnlyALaterChangeAltersAMark(t *testing.T) {
	ds := daemonSet("agent", 4)
	first := allowingOne(3).Status
	markForRecompute(&first, ds, "1", false)

	again := first.DeepCopy()
	markForRecompute(again, ds, "1", false)
	assert.Equal(t, first, *again)

	markForRecompute(again, ds, "2", false)
	assert.NotEqual(t, first, *again, "after a pod has changed")

	ds.ResourceVersion = "2"
	markForRecompute(again, ds, "1", false)
	assert.NotEqual(t, first, *again, "after the DaemonSet has changed")
}

func effectOn(t *testing.T, budget *policyv1.PodDisruptionBudget, needed bool) effect {
	condition := budget.Status.Conditions[0]
	assert.Equal(t, needed, condition.Reason == recomputingReason)
	assert.Equal(t, budget.Status.DisruptionsAllowed > 0, condition.Status == metav1.ConditionTrue)
	switch {
	case budget.Status.DisruptionsAllowed == 0:
		return refusing
	case needed:
		return woken
	default:
		return untouched
	}
}

func daemonSet(name string, desired int32) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1"},
		Status:     appsv1.DaemonSetStatus{DesiredNumberScheduled: desired},
	}
}

func podsOf(owners []types.UID) (pods []*corev1.Pod) {
	for i, owner := range owners {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: string(rune('a' + i)), Labels: map[string]string{"in": "budget"}}}
		if owner != "" {
			pod.OwnerReferences = []metav1.OwnerReference{{UID: owner, Controller: ptr.To(true)}}
		}
		pods = append(pods, pod)
	}
	return pods
}

func allowingOne(expected int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{"in": "budget"}},
			MaxUnavailable: ptr.To(intstr.FromInt32(1)),
		},
		Status: policyv1.PodDisruptionBudgetStatus{
			ExpectedPods:       expected,
			DisruptionsAllowed: 1,
			Conditions: []metav1.Condition{
				{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionTrue, Reason: policyv1.SufficientPodsReason},
			},
		},
	}
}

func indexer[T any](t *testing.T, objects ...T) cache.Indexer {
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for _, obj := range objects {
		require.NoError(t, indexer.Add(obj))
	}
	return indexer
}
