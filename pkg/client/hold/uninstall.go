package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// UninstallOptions configure [Client.Uninstall].
type UninstallOptions struct {
	// Force lifts the holds that exist, whoever placed them, and restores their workloads.
	Force bool
	// Restored, if it is set, is called for each workload whose holds were lifted, with its count. Nil is unset.
	Restored func(workload scaling.Ref, replicas *int32)
}

// Uninstall removes all that [Client.Install] and the reconciler have written, and what an earlier release has.
// While holds exist it returns an [InUseError], unless it is forced. If a workload cannot be restored, it still
// removes everything, and the error says which count the workload should have.
func (c *Client) Uninstall(ctx context.Context, opts UninstallOptions) error {
	r, err := c.renderer(ctx)
	if _, unsupported := errors.AsType[*UnsupportedError](err); unsupported {
		r = "v1"
	} else if err != nil {
		return err
	}
	if err := c.deleteOldProbes(ctx); err != nil {
		return err
	}
	workloads, holds, err := c.heldWorkloads(ctx)
	if err != nil {
		return err
	}
	if len(holds) > 0 && !opts.Force {
		return &InUseError{Holds: describeAll(holds)}
	}
	if len(holds) > 0 && errors.Is(c.RequireInstalled(ctx), ErrOutdated) {
		// That moves each earlier count to its workload, where it outlasts the hold.
		if err := c.Install(ctx); err != nil {
			return err
		}
	}
	if err := c.delete(ctx, r.roles()); err != nil {
		return err
	}
	unrestored, err := c.liftAll(ctx, workloads, holds, opts)
	if err == nil {
		err = c.deleteInstallation(ctx, r)
	}
	return errors.Join(append(unrestored, err)...)
}

// liftAll returns an error for each workload whose count the server refused, and one that ended the work.
func (c *Client) liftAll(ctx context.Context, workloads []ledger.Workload, holds []*replicaHold, opts UninstallOptions) (unrestored []error, err error) {
	named := sets.New(workloads...)
	for _, h := range holds {
		if h.Spec.AllWorkloads == nil {
			continue
		}
		covered, err := c.Workloads(ctx, *h.describe())
		if err != nil {
			return nil, err
		}
		for _, w := range covered {
			named.Insert(workloadOf(w.Ref))
		}
	}
	for _, h := range slices.Backward(slices.SortedFunc(slices.Values(holds), byPrecedence)) {
		if err := c.deleteHold(ctx, h, h, scaling.DryRunNone); err != nil {
			return nil, err
		}
	}

	r := c.once()
	r.uninstalling, r.lifted = true, holds
	// A namespace sorts before its workloads, and leaves an entry for each that it cannot restore.
	for _, w := range slices.SortedFunc(maps.Keys(named), compareWorkloads) {
		err := r.settle(ctx, w)
		if isRefusal(err) {
			unrestored = append(unrestored, fmt.Errorf("%s in the namespace %q: %w", w, w.Namespace, err))
			err = retry(ctx, patience, func(ctx context.Context) error {
				p, err := r.lookAtWorkload(ctx, w)
				if p == nil {
					return err
				}
				return p.setEntry(ctx, nil)
			})
		} else if restored, readErr := c.view(ctx, refOf(w)); err == nil && readErr == nil && opts.Restored != nil {
			opts.Restored(refOf(w), restored.count())
		}
		if err != nil {
			return unrestored, fmt.Errorf("%s in the namespace %q: %w", w, w.Namespace, err)
		}
	}
	return unrestored, nil
}

// deleteInstallation deletes the ReplicaHold resource first. That stops the controllers, which would write policies.
func (c *Client) deleteInstallation(ctx context.Context, r renderer) error {
	if err := c.delete(ctx, r.definition()); err != nil {
		return err
	}
	err := retry(ctx, patience, func(ctx context.Context) error {
		if _, err := c.dynamic.Resource(replicacount.Definitions).Get(ctx, ledger.Holds.GroupResource().String(), metav1.GetOptions{}); err != nil {
			return ignoreNotFound(err)
		}
		return notYet("the ReplicaHold resource is still being deleted; look for holds that have finalizers")
	})
	if err != nil {
		return err
	}
	controller := r.controller("any")
	// The namespace stays if somebody else made it.
	namespace, err := c.typed.CoreV1().Namespaces().Get(ctx, controller[0].GetName(), metav1.GetOptions{})
	if ignoreNotFound(err) != nil {
		return err
	}
	if err != nil || namespace.Labels["app.kubernetes.io/name"] != ledger.Reconciler {
		controller = controller[1:]
	}
	if err := c.delete(ctx, slices.Concat(r.oldPolicies(), r.guards(), r.generated(), r.forKinds(builtInSet, builtInKinds), controller)); err != nil {
		return err
	}
	return c.deleteLeases(ctx)
}

// deleteLeases deletes the Lease of each controller that has run, where the caller may.
func (c *Client) deleteLeases(ctx context.Context) error {
	leases, err := c.typed.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + ledger.Reconciler})
	for i := 0; err == nil && i < len(leases.Items); i++ {
		err = ignoreNotFound(c.typed.CoordinationV1().Leases(leases.Items[i].Namespace).Delete(ctx, ledger.Reconciler, metav1.DeleteOptions{}))
	}
	if isRefusal(err) {
		return nil
	}
	return err
}
