package daemonsetscale

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

// recomputingReason is the reason of a budget's DisruptionAllowed condition from our write until the
// disruption controller's next one. The controller replaces every reason that is not its own.
const recomputingReason = "DaemonSetCountChanged"

// usesCounts reports whether the budget depends on the counts of its pods' owners. An integer
// minAvailable depends on the pods alone.
func usesCounts(spec policyv1.PodDisruptionBudgetSpec) bool {
	return spec.MaxUnavailable != nil || (spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String)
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

// provenCurrent reports whether the budget expects exactly the pods that its owners count now. That
// can be told only when every owner is one of the DaemonSets and has a status.
func provenCurrent(status policyv1.PodDisruptionBudgetStatus, owners sets.Set[types.UID], daemonSets []*appsv1.DaemonSet) bool {
	var expected int64
	counted := 0
	for _, ds := range daemonSets {
		if count := countOf(ds.Status); count.known && owners.Has(ds.UID) {
			expected += int64(count.pods)
			counted++
		}
	}
	return counted == owners.Len() && expected == int64(status.ExpectedPods)
}

// markForRecompute changes the status so that the disruption controller computes it again. Unless the
// status is current, it also refuses evictions until then.
//
// A current status is marked too, because the controller may be about to overwrite it from a count
// that it read earlier; the mark makes that write conflict. The message names the DaemonSet's
// resourceVersion, so a second server's mark for the same change is a no-op, and the mark for a later
// change never is.
func markForRecompute(status *policyv1.PodDisruptionBudgetStatus, changed *appsv1.DaemonSet, current bool) {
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
		Message: fmt.Sprintf("waiting for kube-controller-manager to count the pods of %s as of resourceVersion %s",
			describe(changed.Name), changed.ResourceVersion),
	})
}
