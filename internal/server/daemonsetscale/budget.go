package daemonsetscale

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// recomputingReason marks a budget that has to be computed again. We write it as the reason of the
// DisruptionAllowed condition, and the disruption controller replaces every reason that is not its own.
const recomputingReason = "DaemonSetCountChanged"

// usesCounts reports whether the budget depends on the replica counts of its pods' owners. A budget with
// an integer minAvailable depends only on the pods.
func usesCounts(spec policyv1.PodDisruptionBudgetSpec) bool {
	return spec.MaxUnavailable != nil || isPercentage(spec)
}

// coveredOwners returns the controllers of a budget's pods, and whether the budget is over the pods of one DaemonSet.
// The labels of that one's template stand in for pods that the disruption controller has seen and our cache has not.
func coveredOwners(budget *policyv1.PodDisruptionBudget, pods corelisters.PodLister, daemonSet types.UID, template labels.Set) (_ sets.Set[types.UID], covers bool) {
	// A budget with an invalid selector protects no pod: the eviction API skips it too.
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return nil, false
	}
	// A lister reads memory, and does not fail.
	selected, _ := pods.Pods(budget.Namespace).List(selector)
	owners := ownersOf(selected)
	return owners, owners.Has(daemonSet) || selector.Matches(template)
}

// ownersOf returns the controllers of the pods. Like the disruption controller, it leaves out pods
// that have none.
func ownersOf(pods []*corev1.Pod) sets.Set[types.UID] {
	owners := sets.New[types.UID]()
	for _, pod := range pods {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			owners.Insert(owner.UID)
		}
	}
	return owners
}

// provenCurrent reports whether the budget's expectedPods is the sum of its owners' present replica
// counts. We can know that only if every owner is one of the DaemonSets and has a status.
func provenCurrent(status policyv1.PodDisruptionBudgetStatus, owners sets.Set[types.UID], daemonSets []*appsv1.DaemonSet, pods *census) bool {
	var expected int64
	counted := 0
	for _, ds := range daemonSets {
		ready, _ := pods.cached(ds.UID)
		if count := countOf(ds.Status, ready); count.known && owners.Has(ds.UID) {
			expected += int64(count.pods)
			counted++
		}
	}
	return counted == owners.Len() && expected == int64(status.ExpectedPods)
}

// markForRecompute changes the status so that the disruption controller computes it again. Unless the
// status is known to be current, the budget also refuses evictions until then.
//
// A current status is marked too. The controller may be about to overwrite it, based on a replica count
// that it read earlier, and the mark makes that write fail with a conflict. The message includes the
// resourceVersions of the DaemonSet and of the pod that last changed its count. So a second server's
// mark for the same change writes nothing, and the mark for a later change always writes.
func markForRecompute(status *policyv1.PodDisruptionBudgetStatus, changed *appsv1.DaemonSet, podVersion string, current bool) {
	if !current {
		status.DisruptionsAllowed = 0
	}
	allowed := metav1.ConditionFalse
	if status.DisruptionsAllowed > 0 {
		allowed = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type:               policyv1.DisruptionAllowedCondition,
		Status:             allowed,
		ObservedGeneration: status.ObservedGeneration,
		Reason:             recomputingReason,
		Message: fmt.Sprintf("waiting for kube-controller-manager to count the pods of %s as of resourceVersion %s (pods: %q)",
			describe(changed.Name), changed.ResourceVersion, podVersion),
	})
}
