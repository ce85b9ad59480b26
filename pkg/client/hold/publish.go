package hold

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// publish makes sure that the policies for a stock server list a workload.
func (r *reconciler) publish(ctx context.Context, w ledger.Workload, k *kind) error {
	switch {
	case w.Namespace == "":
		return r.publishClusterHolds(ctx)
	case !k.custom():
		return nil
	}
	err := r.requirePolicy(ctx, heldPolicy(w), &w, mutatingPolicy, validatingPolicy)
	if _, missing := errors.AsType[*CannotActError](err); missing {
		return r.publishKinds(ctx)
	}
	return err
}

// publishKinds writes the policies that list the scalable custom resources, and the controller's permissions on them.
func (r *reconciler) publishKinds(ctx context.Context) error {
	version, err := r.renderer(ctx)
	if err != nil {
		return err
	}
	kinds, err := r.kinds.all(ctx)
	if err != nil {
		return err
	}
	if err := r.apply(ctx, slices.DeleteFunc(version.forKinds(customSet, kinds), isBinding)); err != nil {
		return err
	}
	return r.permitKinds(ctx, kinds)
}

// publishClusterHolds copies the ledger of the cluster-scoped workloads into their policies.
func (r *reconciler) publishClusterHolds(ctx context.Context) error {
	version, err := r.renderer(ctx)
	if err != nil {
		return err
	}
	// The ledger is read again after each write, in case a slower reconciler has just overwritten a faster one.
	for published := (*ledger.Ledger)(nil); ; {
		home, err := r.typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		if err != nil {
			return err
		}
		held := ledger.Of(home, "")
		if ptr.Equal(&held, published) {
			return nil
		}
		var kinds []*kind
		for entry := range held.All() {
			k, err := r.kinds.find(ctx, entry.Workload.Resource)
			if err != nil {
				return err
			}
			if k != nil && k.clusterScoped && findKind(kinds, entry.Workload.Resource) == nil {
				kinds = append(kinds, k)
			}
		}
		if err := r.apply(ctx, slices.DeleteFunc(version.forCluster(kinds, held), isBinding)); err != nil {
			return err
		}
		published = &held
	}
}
