package daemonsetscale

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kubernetes/pkg/apis/apps"
)

// refuseIfPercentage is for a DaemonSet that has more ready pods than nodes. A budget would take its percentage of the
// larger number, and so allow more nodes to lose their pod than it says.
func (r scaleREST) refuseIfPercentage(ctx context.Context, ds *apps.DaemonSet) error {
	budgets, err := r.budgets.PodDisruptionBudgets(ds.Namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return errUnknownSize(ds.Name, fmt.Sprintf("has two pods on a node, and its disruption budgets cannot be read: %v", err))
	}
	for _, budget := range budgets.Items {
		if !isPercentage(budget.Spec) {
			continue
		}
		if _, covers := coveredOwners(&budget, r.podLister, ds.UID, ds.Spec.Template.Labels); covers {
			return errUnknownSize(ds.Name, fmt.Sprintf("has two pods on a node, so the percentage in the budget %q would allow too many evictions; "+
				"try again after its update, or give that budget an integer maxUnavailable", budget.Name))
		}
	}
	return nil
}

func isPercentage(spec policyv1.PodDisruptionBudgetSpec) bool {
	return spec.MaxUnavailable != nil && spec.MaxUnavailable.Type == intstr.String || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
}
