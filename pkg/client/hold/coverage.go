package hold

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// extend stores in the status of a hold on a namespace which resources it covers, and mutates h. all are the holds on
// that namespace.
//
// Admission cannot check the author's permissions on resources that it does not know, so this does. A resource then
// stays covered until the spec changes, whatever becomes of those permissions.
func (r *reconciler) extend(ctx context.Context, h *replicaHold, all []*replicaHold) error {
	status := h.Status
	if status.ObservedGeneration != h.Generation {
		status.Resources = nil
		h.setReady(&status, metav1.ConditionFalse, reasonPending, "the workloads are being brought into line", nil)
	}
	custom, err := r.kinds.all(ctx)
	if err != nil {
		return err
	}
	covered := sets.New(status.Resources...)
	for _, k := range slices.Concat(builtInKinds, custom) {
		if covered.Has(k.resource.GroupResource().String()) || !h.isFor(k) || k.minimum > h.limit().Max || contradiction(h, all) != nil {
			continue
		}
		allowed, err := r.authorMay(ctx, h, k)
		if err != nil {
			return err
		}
		if allowed {
			covered.Insert(k.resource.GroupResource().String())
		}
	}
	if covered.Len() > 0 {
		status.Resources = sets.List(covered)
	}
	return r.setStatus(ctx, h, status)
}

// isFor reports whether a hold on a namespace is meant for a kind.
func (h *replicaHold) isFor(k *kind) bool {
	return !k.clusterScoped && !h.excepts(ledger.Workload{Resource: k.resource.GroupResource()}) && (k != cronJobs || h.limit() == ledger.Exactly(0))
}

func (r *reconciler) authorMay(ctx context.Context, h *replicaHold, k *kind) (bool, error) {
	subresources := []string{"", "scale"}
	if k == cronJobs {
		subresources = []string{""}
	}
	for _, subresource := range subresources {
		review, err := r.typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: h.Spec.HeldBy, Groups: h.Spec.HeldByGroups,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "patch", Namespace: h.Namespace, Group: k.resource.Group, Resource: k.resource.Resource, Subresource: subresource,
			},
		}}, metav1.CreateOptions{})
		if err != nil {
			return false, fmt.Errorf("checking the permissions of %q: %w", h.Spec.HeldBy, err)
		}
		if !review.Status.Allowed {
			return false, nil
		}
	}
	return true, nil
}

// maxNotHeld limits the list in the status of a hold.
const maxNotHeld = 50

// listNotHeld names the workloads that a hold is meant for and has not brought into line, and why.
func (p *namespacePass) listNotHeld(ctx context.Context, h *replicaHold) (notHeld []NotHeld, err error) {
	custom, err := p.kinds.all(ctx)
	if err != nil {
		return nil, err
	}
	for _, k := range slices.Concat(builtInKinds, custom) {
		if !h.isFor(k) || h.coversResource(p.every(k.resource.GroupResource())) {
			continue
		}
		existing, err := p.dynamic.Resource(k.resource).Namespace(h.Namespace).List(ctx, metav1.ListOptions{Limit: 1})
		if ignoreNotFound(err) != nil {
			return nil, err
		}
		if err != nil || len(existing.Items) == 0 {
			continue
		}
		why := fmt.Sprintf("%s may not patch and scale them", h.Spec.HeldBy)
		if k.minimum > h.limit().Max {
			why = fmt.Sprint("their minimum is ", k.minimum)
		}
		notHeld = append(notHeld, NotHeld{Resource: k.resource.GroupResource().String(), Message: why})
	}
	for w, why := range p.notHeld {
		if h.coversResource(w) && !h.excepts(w) {
			notHeld = append(notHeld, NotHeld{Resource: w.Resource.String(), Name: w.Name, Message: why})
		}
	}
	slices.SortFunc(notHeld, func(a, b NotHeld) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return notHeld[:min(len(notHeld), maxNotHeld)], nil
}
