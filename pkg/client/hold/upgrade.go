package hold

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// oldPolicies names the policies and bindings of truescale 0.2.0 that no longer exist, each before its bindings.
func (r renderer) oldPolicies() (objects []unstructured.Unstructured) {
	for _, policy := range []struct {
		kind, name string
		bindings   []string
	}{
		{mutatingPolicy, "truescale-autoscaler-cache", []string{""}},
		{mutatingPolicy, "truescale-autoscaler-wins", []string{"", "-probe"}},
		{mutatingPolicy, "truescale-hold", []string{"", "-cluster"}},
		{validatingPolicy, "truescale-hold", []string{"-scale", "-scale-cluster", "-warning", "-warning-cluster"}},
	} {
		objects = append(objects, r.named(policy.kind, policy.name))
		for _, suffix := range policy.bindings {
			objects = append(objects, r.named(policy.kind+"Binding", policy.name+suffix))
		}
	}
	return objects
}

// deleteOldProbes deletes the two objects that an interrupted installation of 0.2.0 has left in kube-system. A user
// who may not write there has left none.
func (c *Client) deleteOldProbes(ctx context.Context) error {
	autoscalers := c.typed.AutoscalingV2().HorizontalPodAutoscalers(metav1.NamespaceSystem)
	autoscaler, err := autoscalers.Get(ctx, "truescale-probe", metav1.GetOptions{})
	if err == nil && autoscaler.Spec.ScaleTargetRef.Kind == holdKind {
		err = autoscalers.Delete(ctx, autoscaler.Name, metav1.DeleteOptions{})
	}
	if ignoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return err
	}
	h, err := decode(c.holdsIn(metav1.NamespaceSystem).Get(ctx, "probe.deployments.apps."+ledger.Holds.GroupResource().String(), metav1.GetOptions{}))
	if err == nil {
		err = c.change(ctx, h, func(ctx context.Context, latest *replicaHold) error { return c.remove(ctx, latest, scaling.DryRunNone) })
	}
	if apierrors.IsForbidden(err) {
		return nil
	}
	return ignoreNotFound(err)
}
