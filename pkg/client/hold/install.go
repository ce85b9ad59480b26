package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// InstallOption configures [Client.Install] and [Client.Manifests].
type InstallOption func(*installOptions)

type installOptions struct {
	image string
}

// WithController adds a Deployment that runs the [Controller] from an image with the program kubectl-replicas, in
// the namespace truescale-system. truescale's API server needs none.
func WithController(image string) InstallOption {
	return func(o *installOptions) { o.image = image }
}

func installOptionsOf(opts []InstallOption) (o installOptions) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Install applies the ReplicaHold resource, the admission policies and two aggregated ClusterRoles, and reconciles
// the holds that exist. It needs a cluster administrator. On a cluster that cannot run the policies it returns an
// [UnsupportedError].
//
// Call it again to repair or upgrade an installation. On a stock server with no controller, also call it after
// adding a scalable custom resource that [AutoscalerWinsLabel] is to cover.
func (c *Client) Install(ctx context.Context, opts ...InstallOption) error {
	r, err := c.renderer(ctx)
	if err != nil {
		return err
	}
	reconciler := c.once()
	steps := []func(context.Context) error{
		func(ctx context.Context) error { return c.apply(ctx, r.fixed()) },
		reconciler.publishKinds,
		reconciler.publishClusterHolds,
		// A server sees policies in the order of their writes. Once the guards act, so do the policies above.
		func(ctx context.Context) error { return c.apply(ctx, r.guards()) },
		func(ctx context.Context) error { return c.apply(ctx, r.definition()) },
		c.checkGuards,
		// Users get permission to write holds only once the guards are in force.
		func(ctx context.Context) error { return c.apply(ctx, r.roles()) },
		func(ctx context.Context) error { return c.apply(ctx, r.controller(installOptionsOf(opts).image)) },
	}
	for _, step := range steps {
		if err := retry(ctx, patience, step); err != nil {
			return err
		}
	}
	// The policies of an earlier release go only when each hold is in force without them.
	if err := c.deleteOldProbes(ctx); err != nil {
		return err
	}
	if err := reconciler.settleAll(ctx); err != nil {
		return err
	}
	return c.delete(ctx, r.oldPolicies())
}

// checkGuards tries the guards, and the ReplicaHold resource, in dry runs.
func (c *Client) checkGuards(ctx context.Context) error {
	guarded, err := undoes(ctx, c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")), metav1.NamespaceDefault, ledger.ClusterAnnotation)
	if err != nil {
		return err
	}
	if !guarded {
		return notYet("the policy truescale-hold-ledger is not in force yet; check that the admission plugin MutatingAdmissionPolicy is on")
	}
	if err := c.RequireInstalled(ctx); errors.Is(err, ErrNotInstalled) || errors.Is(err, ErrOutdated) {
		return notYet("the server does not list the ReplicaHold resource yet")
	} else if err != nil {
		return err
	}

	// The guard of an earlier release allows only one name, and that release's resource has no status.
	h := newHold(ledger.Workload{Resource: schema.GroupResource{Group: "apps", Resource: "deployments"}, Namespace: metav1.NamespaceDefault, Name: probe}, probe)
	h.Spec.Replicas = new(int32(0))
	stored, err := c.write(ctx, h, scaling.DryRunServer)
	switch {
	case apierrors.IsNotFound(err), apierrors.IsInvalid(err), err == nil && stored.Spec.HeldBy == "":
		return notYet(fmt.Sprint("the server does not take ReplicaHolds as it should yet: ", err))
	case err != nil && !apierrors.IsForbidden(err):
		return err
	}
	if _, err := c.holdsOn(ctx, h.workload()); apierrors.IsBadRequest(err) {
		return notYet("the server still serves the ReplicaHold resource of an earlier release")
	}
	// This breaks the one rule of the guard that binds an administrator too.
	h.Spec.Workload.ClusterScoped = true
	if _, err = c.write(ctx, h, scaling.DryRunServer); err == nil {
		return notYet("the policy truescale-hold-guard is not in force yet; check that the admission plugin ValidatingAdmissionPolicy is on")
	}
	if apierrors.IsInvalid(err) {
		return nil
	}
	return err
}

// heldWorkloads returns each workload that has a hold, or an entry in a ledger.
func (c *Client) heldWorkloads(ctx context.Context) ([]ledger.Workload, []*replicaHold, error) {
	holds, err := c.stored(ctx, metav1.NamespaceAll)
	if err != nil {
		return nil, nil, err
	}
	homes, err := c.homes(ctx, metav1.NamespaceAll)
	if err != nil {
		return nil, nil, err
	}
	workloads := sets.New[ledger.Workload]()
	for w, entry := range entriesOf(homes...) {
		if entry.Free || w.Name == ledger.Every {
			w = wholeNamespace(w.Namespace)
		}
		workloads.Insert(w)
	}
	for _, h := range holds {
		workloads.Insert(h.workload())
	}
	return slices.SortedFunc(maps.Keys(workloads), compareWorkloads), holds, nil
}

func (r *reconciler) settleAll(ctx context.Context) error {
	workloads, _, err := r.heldWorkloads(ctx)
	errs := []error{err}
	for _, w := range workloads {
		if err := r.settle(ctx, w); err != nil {
			errs = append(errs, fmt.Errorf("%s in the namespace %q: %w", w, w.Namespace, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(errs...)
}

// permitKinds lets the controller of [WithController] read and scale the custom kinds, if it is installed.
func (c *Client) permitKinds(ctx context.Context, kinds []*kind) error {
	rules := []rbacv1.PolicyRule{}
	for _, k := range newKindSet(customSet, kinds, nil).kinds {
		groups := []string{k.resource.Group}
		rules = append(rules,
			rbacv1.PolicyRule{APIGroups: groups, Resources: []string{k.resource.Resource}, Verbs: []string{"get", "list", "patch"}},
			rbacv1.PolicyRule{APIGroups: groups, Resources: []string{k.resource.Resource + "/scale"}, Verbs: []string{"patch"}})
	}
	patch := fmt.Appendf(nil, `{"rules":%s}`, toJSON(rules))
	_, err := c.typed.RbacV1().ClusterRoles().Patch(ctx, "truescale-holds-controller-kinds", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ledger.Reconciler})
	return ignoreNotFound(err)
}
