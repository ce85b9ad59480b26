package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// namespacePass is one look at the holds on a whole namespace. Each resource that they cover has one entry in the
// ledger, which also covers the workloads that do not exist yet. Each workload is then reconciled like any other.
type namespacePass struct {
	*reconciler
	home *corev1.Namespace
	// holds are all that are in the namespace, also those on single workloads.
	holds []*replicaHold
	// notHeld says why, for each workload that the holds cannot bring into line.
	notHeld map[ledger.Workload]string
	wrote   bool
}

// passOverNamespace reports whether it has changed the entries of whole resources.
func (r *reconciler) passOverNamespace(ctx context.Context, namespace string) (wrote bool, err error) {
	p := &namespacePass{reconciler: r, notHeld: map[ledger.Workload]string{}}
	if p.home, err = r.typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); err != nil || p.home.DeletionTimestamp != nil {
		return false, ignoreNotFound(err)
	}
	if !r.uninstalling {
		if p.holds, err = r.listHolds(ctx, namespace, metav1.ListOptions{}); err != nil {
			return false, err
		}
	}
	if p.holds, err = r.dropExpired(ctx, p.holds, wholeNamespace(namespace)); err != nil {
		return false, err
	}
	own := covering(p.holds, wholeNamespace(namespace))
	for _, h := range own {
		if err := r.extend(ctx, h, own); err != nil {
			return false, err
		}
	}
	err = p.run(ctx, own)
	if p.wrote && err == nil {
		return true, nil
	}
	for _, h := range own {
		if statusErr := p.report(ctx, h, own, err); statusErr != nil {
			return false, cmp.Or(err, statusErr)
		}
	}
	return false, err
}

// run enters a resource in the ledger before it changes the workloads, and restores them before it takes it out.
func (p *namespacePass) run(ctx context.Context, own []*replicaHold) error {
	present, wanted := map[schema.GroupResource]*ledger.Entry{}, map[schema.GroupResource]*ledger.Entry{}
	for entry := range ledger.Of(p.home, p.home.Name).All() {
		if entry.Workload.Name == ledger.Every {
			present[entry.Workload.Resource] = &entry
		}
	}
	for _, h := range own {
		for _, resource := range h.Status.Resources {
			w := p.every(schema.ParseGroupResource(resource))
			wanted[w.Resource] = combine(w, covering(own, w))
		}
	}
	if len(wanted) > 0 && !maps.EqualFunc(present, wanted, sameOrder) {
		if err := p.requirePolicy(ctx, guardPolicy, nil, validatingPolicy); err != nil {
			return err
		}
	}
	if err := p.reconcileNamed(ctx, own); err != nil {
		return err
	}
	if err := p.setEntries(ctx, present, wanted); err != nil {
		return err
	}

	var errs []error
	ended := map[schema.GroupResource]*ledger.Entry{}
	for _, resource := range sortedResources(sets.KeySet(present).Union(sets.KeySet(wanted))) {
		err := p.reconcileListed(ctx, resource, wanted[resource] != nil)
		if errs = append(errs, err); err == nil && wanted[resource] == nil {
			ended[resource] = nil
		}
	}
	if err := p.setEntries(ctx, present, ended); err != nil {
		return err
	}
	for _, resource := range sortedResources(sets.KeySet(ended)) {
		errs = append(errs, p.finishRelease(ctx, resource))
	}
	return errors.Join(errs...)
}

func sortedResources(resources sets.Set[schema.GroupResource]) []schema.GroupResource {
	return slices.SortedFunc(maps.Keys(resources), func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) })
}

func (p *namespacePass) every(resource schema.GroupResource) ledger.Workload {
	return ledger.Workload{Resource: resource, Namespace: p.home.Name, Name: ledger.Every}
}

// setEntries writes the entries of whole resources, and removes those that are nil. It fails if one of them is no
// longer as the pass has found it.
func (p *namespacePass) setEntries(ctx context.Context, found, entries map[schema.GroupResource]*ledger.Entry) error {
	var changes []entryChange
	for _, resource := range sortedResources(sets.KeySet(entries)) {
		changes = append(changes, entryChange{workload: p.every(resource), from: found[resource], to: entries[resource]})
	}
	if len(changes) == 0 {
		return nil
	}
	home, wrote, err := p.changeLedger(ctx, p.home, changes...)
	p.home, p.wrote = cmp.Or(home, p.home), p.wrote || wrote
	return err
}

// reconcileNamed reconciles the workloads that have an entry of their own, or are to have one, where that is not right.
// They need not exist.
func (p *namespacePass) reconcileNamed(ctx context.Context, own []*replicaHold) error {
	held := ledger.Of(p.home, p.home.Name)
	names := sets.New[ledger.Workload]()
	for entry := range held.All() {
		if entry.Workload.Name != ledger.Every {
			names.Insert(entry.Workload)
		}
	}
	for _, h := range own {
		for _, e := range h.Spec.AllWorkloads.Except {
			if w := (ledger.Workload{Resource: e.resource(), Namespace: p.home.Name, Name: e.Name}); e.Name != "" && h.coversResource(w) {
				names.Insert(w)
			}
		}
	}
	for _, w := range slices.SortedFunc(maps.Keys(names), compareWorkloads) {
		holds, entry := covering(p.holds, w), held.Find(w)
		right := slices.ContainsFunc(holds, func(h *replicaHold) bool { return h.workload() == w }) && sameOrder(entry, combine(w, holds))
		if right || len(holds) == 0 && entry != nil && entry.Free && held.Find(p.every(w.Resource)) != nil {
			continue
		}
		if err := p.reconcileOne(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// reconcileListed reconciles the workloads of a resource, other than those that are plainly as they should be.
func (p *namespacePass) reconcileListed(ctx context.Context, resource schema.GroupResource, held bool) error {
	k, err := p.kindOf(ctx, resource)
	if k == nil {
		return err
	}
	var errs []error
	if held {
		errs = append(errs, p.publish(ctx, p.every(resource), k))
	}
	err = p.eachWorkload(ctx, p.home.Name, k, func(w *workload) {
		if holds := w.applicable(covering(p.holds, w.Workload)); !w.follows(holds) {
			errs = append(errs, p.reconcileOne(ctx, w.Workload))
		}
	})
	return errors.Join(append(errs, err)...)
}

// reconcileOne returns no error for a workload that cannot be held, because that must not stop the others.
func (p *namespacePass) reconcileOne(ctx context.Context, w ledger.Workload) error {
	err := retry(ctx, briefPatience, func(ctx context.Context) error { return p.reconcile(ctx, w) })
	stalled, cannotAct := errors.AsType[*CannotActError](err)
	switch {
	case err == nil:
	case cannotAct && stalled.Reason != reasonPolicyIsMissing, isRefusal(err):
		p.notHeld[w] = err.Error()
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return notYet(fmt.Sprintf("%s: %v", w, err))
	default:
		return fmt.Errorf("%s: %w", w, err)
	}
	return nil
}

// finishRelease waits until the server has seen that a resource is no longer held, and carries out the deploys that
// came until then.
func (p *namespacePass) finishRelease(ctx context.Context, resource schema.GroupResource) error {
	k, err := p.kindOf(ctx, resource)
	if k == nil {
		return err
	}
	var errs []error
	finish := func(w *workload) {
		one := &pass{reconciler: p.reconciler, name: w.Workload, workload: w}
		errs = append(errs, retry(ctx, patience, one.finishRelease))
	}
	waited, held := false, ledger.Of(p.home, p.home.Name)
	err = p.eachWorkload(ctx, p.home.Name, k, func(w *workload) {
		if held.Find(w.Workload) == nil && !w.hasOnlyCopies() && (!waited || w.annotated()) {
			waited = true
			finish(w)
		}
	})
	return errors.Join(append(errs, err)...)
}

func (c *Client) eachWorkload(ctx context.Context, namespace string, k *kind, visit func(*workload)) error {
	resource := c.dynamic.Resource(k.resource)
	// The workloads are collected first, because a list must not be left open for as long as it takes to hold them.
	var all []*workload
	err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return resource.Namespace(namespace).List(ctx, opts)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object := item.(*unstructured.Unstructured)
		name := ledger.Workload{Resource: k.resource.GroupResource(), Namespace: object.GetNamespace(), Name: object.GetName()}
		all = append(all, &workload{Workload: name, client: resource.Namespace(name.Namespace), kind: object.GroupVersionKind().GroupKind(), field: k.field, object: object})
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing %s: %w", k.resource.GroupResource(), err)
	}
	for _, w := range all {
		visit(w)
	}
	return nil
}

// applicable drops the holds on the namespace that leave this workload to its parent.
func (w *workload) applicable(holds []*replicaHold) []*replicaHold {
	return slices.DeleteFunc(holds, func(h *replicaHold) bool {
		return h.Spec.AllWorkloads != nil && ledger.LeftToParent(w.Resource, w.object, h.limit())
	})
}

// follows reports whether the workload is as its holds, if any, want it.
func (w *workload) follows(holds []*replicaHold) bool {
	entry, r := combine(w.Workload, holds), w.record()
	switch {
	case entry == nil:
		return !w.annotated() || w.hasOnlyCopies()
	case !entry.Limit.Allows(w.count()) || w.object.GetAnnotations()[ledger.HeldAnnotation] != entry.Message():
		return false
	case !entry.Limit.Exact:
		return r == nil
	}
	i := slices.IndexFunc(holds, func(h *replicaHold) bool { return h.Spec.PreviousReplicas != nil })
	return r != nil && r.Hold == entry.Hold && (i < 0 || ptr.Equal(r.ResumeAt, holds[i].Spec.PreviousReplicas))
}

// report stores the status of a hold on the namespace. failure is what has kept the pass from its end.
func (p *namespacePass) report(ctx context.Context, h *replicaHold, all []*replicaHold, failure error) error {
	status := h.Status
	failure = cmp.Or(contradiction(h, all), failure)
	stalled, cannotAct := errors.AsType[*CannotActError](failure)
	switch {
	case cannotAct:
		h.setReady(&status, metav1.ConditionFalse, stalled.Reason, stalled.Message, stalled)
	case failure != nil && (h.ready() || isTransient(failure)):
		return nil
	case failure != nil:
		h.setReady(&status, metav1.ConditionFalse, reasonPending, failure.Error(), nil)
	default:
		var err error
		if status.NotHeld, err = p.listNotHeld(ctx, h); err != nil {
			return err
		}
		message := "the workloads of the namespace are held " + h.limit().Phrase()
		if len(status.NotHeld) > 0 {
			message += ", other than those in status.notHeld"
		}
		h.setReady(&status, metav1.ConditionTrue, reasonHeld, message, nil)
	}
	return p.setStatus(ctx, h, status)
}
