package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// reconciler makes the ledger and the workloads follow the holds.
type reconciler struct {
	*Client
	kinds kindSource
}

// once returns a reconciler for one call of the Client.
func (c *Client) once() *reconciler {
	return &reconciler{Client: c, kinds: &fetchedKinds{client: c, found: map[schema.GroupResource]*kind{}}}
}

// pass is one look at a workload and its holds, with the writes that follow from it.
type pass struct {
	*reconciler
	name ledger.Workload

	// home has the ledger, and entry is the workload's entry in it, or nil.
	home  *corev1.Namespace
	entry *ledger.Entry
	// kind is nil if the workload cannot be held, and unfit then says why.
	kind  *kind
	unfit error
	// workload is nil if it does not exist.
	workload *workload
	holds    []*replicaHold

	// wrote is true once the pass has changed the ledger or the workload.
	wrote bool
}

// reconcile brings one workload into line with its holds, or restores it if it has none left, and updates their
// status. It never waits for a hold to come into force: an error for which [isTransient] is true asks for another call.
//
// Each write is conditional on the version that was read, and holds are read last. A new hold changes both the
// ledger and the workload before it counts as in force. So a reconciler that has missed the hold loses a race at
// its next write, or else sees the hold in its next pass.
func (r *reconciler) reconcile(ctx context.Context, name ledger.Workload) error {
	for range 10 {
		p, err := r.look(ctx, name)
		if p == nil {
			return err
		}
		if len(p.holds) == 0 {
			err = p.release(ctx, nil)
		} else {
			err = p.enforce(ctx)
		}
		if err != nil || !p.wrote {
			return err
		}
	}
	return notYet("somebody else keeps changing it")
}

// look returns nil if the namespace is gone or going. Nothing must start again in that.
func (r *reconciler) look(ctx context.Context, name ledger.Workload) (*pass, error) {
	p, err := r.lookAtWorkload(ctx, name)
	if p == nil {
		return nil, err
	}
	if p.holds, err = r.holdsOn(ctx, name); err != nil {
		return nil, err
	}
	return p, nil
}

func (r *reconciler) lookAtWorkload(ctx context.Context, name ledger.Workload) (*pass, error) {
	namespace, _ := name.Home()
	home, err := r.typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if err != nil || home.DeletionTimestamp != nil {
		return nil, ignoreNotFound(err)
	}
	p := &pass{reconciler: r, name: name, home: home, entry: ledger.Of(home, name.Namespace).Find(name)}
	k := findKind(builtInKinds, name.Resource)
	if k == nil {
		if k, err = r.kinds.find(ctx, name.Resource); err != nil {
			return nil, err
		}
	}
	switch {
	case k == nil:
		p.unfit = cannotAct(reasonNotScalable, "%q is neither a built-in resource that can be scaled, such as deployments.apps, "+
			"nor a custom resource with a scale subresource", name.Resource)
	// The guard has checked the author's permissions in the scope that the hold states.
	case k.clusterScoped != (name.Namespace == ""):
		p.unfit = cannotAct(reasonWrongScope, "spec.workload.clusterScoped must be %t for %s", k.clusterScoped, name.Resource)
	default:
		p.kind = k
		if p.workload, err = r.readWorkload(ctx, name, k); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// enforce puts the first hold that can act in force. If none can, whatever is in force stays.
func (p *pass) enforce(ctx context.Context) error {
	outcomes := map[*replicaHold]outcome{}
	var winner *replicaHold
	var err error
	for _, h := range p.holds {
		if winner == nil {
			err = p.check(ctx, h)
			if _, stalled := errors.AsType[*CannotActError](err); !stalled {
				winner = h
			}
			if err == nil {
				err = p.bringIntoForce(ctx, h, outcomes)
			}
		}
		o := outcomes[h]
		o.winner, o.err = winner, err
		outcomes[h] = o
	}
	if p.wrote && err == nil {
		// The next pass reports, once it has seen that nothing has changed meanwhile.
		return nil
	}
	for _, h := range p.holds {
		if statusErr := p.report(ctx, h, outcomes[h]); statusErr != nil {
			return cmp.Or(err, statusErr)
		}
	}
	return err
}

// check returns a [CannotActError] if a hold must not, or cannot, decide the count.
func (p *pass) check(ctx context.Context, h *replicaHold) error {
	if p.unfit != nil {
		return p.unfit
	}
	if p.entry == nil || p.entry.Hold != h.id() || p.entry.Replicas != h.Spec.Replicas {
		// Without the guard, nothing has checked that the author may scale the workload.
		if err := p.requirePolicy(ctx, "truescale-hold-guard", nil, validatingPolicy); err != nil {
			return err
		}
	}
	if p.workload == nil {
		return nil
	}
	if err := p.workload.checkVolumeClaims(h.Spec); err != nil {
		return err
	}
	return p.checkCount(ctx, h.Spec.Replicas)
}

func (p *pass) checkCount(ctx context.Context, replicas int32) error {
	err := p.workload.tryCount(ctx, replicas)
	if isRefusal(err) {
		return cannotAct(reasonCountRefused, "the server refuses it with %d replicas: %v", replicas, err)
	}
	return err
}

// bringIntoForce enters the hold in the ledger first. From then on no other writer changes the count, so the count
// that is recorded next is the last one before the hold.
func (p *pass) bringIntoForce(ctx context.Context, winner *replicaHold, outcomes map[*replicaHold]outcome) error {
	w := p.workload
	if w != nil && p.entry == nil && w.annotated() && !w.leftAsHeld() {
		if err := w.annotate(ctx, nil, w.object.GetManagedFields()); err != nil {
			return err
		}
	}
	if err := p.setEntry(ctx, new(winner.entry())); err != nil {
		return err
	}
	if w == nil {
		return p.publish(ctx)
	}

	// A record that exists follows the holds also while they are not enforced, so that they can still be lifted.
	if w.record() == nil {
		if err := p.requireEnforced(ctx, func() (bool, error) { return keepsCount(ctx, w.client, w.Name) }); err != nil {
			return err
		}
	}
	if err := p.updateRecord(ctx, winner, outcomes); err != nil {
		return err
	}
	if err := p.requireEnforced(ctx, func() (bool, error) { return keepsCount(ctx, w.client, w.Name) }); err != nil {
		return err
	}
	if !w.has(winner.Spec.Replicas) {
		p.wrote = true
		return w.setCount(ctx, &winner.Spec.Replicas, w.record())
	}
	return p.requireEnforced(ctx, func() (bool, error) { return refusesScale(ctx, w.client, w.Name, winner.Spec.Replicas) })
}

// updateRecord also sets the scalers' claims aside.
func (p *pass) updateRecord(ctx context.Context, winner *replicaHold, outcomes map[*replicaHold]outcome) error {
	w := p.workload
	r, err := w.before(p.holds)
	if err != nil {
		return err
	}
	known := r.ResumeAt
	r.Hold, r.Held, r.ResumeAt = winner.id(), winner.Spec.Replicas, nil
	if err := w.noteInvented(ctx, r); err != nil {
		return err
	}
	for _, h := range p.holds {
		at := h.Spec.PreviousReplicas
		if at == nil || r.ResumeAt != nil {
			continue
		}
		if !ptr.Equal(at, known) {
			err := p.checkCount(ctx, *at)
			if refusal, refused := errors.AsType[*CannotActError](err); refused {
				outcomes[h] = outcome{cannotResume: refusal}
				continue
			}
			if err != nil {
				return err
			}
		}
		r.ResumeAt = at
	}

	entries, claims, err := takeClaims(w.field, w.object.GetManagedFields(), func(o replicacount.Owner) bool { return o.Scaler })
	if err != nil {
		return err
	}
	if r.Claims, err = withClaims(r.Claims, withoutOwnEntries(claims)); err != nil {
		return err
	}
	if len(claims) == 0 && !w.ask().Created && toJSON(r) == w.object.GetAnnotations()[ledger.BeforeAnnotation] {
		return nil
	}
	p.wrote = true
	return w.annotate(ctx, r, entries)
}

// requireEnforced runs a probe, and says why it failed.
func (p *pass) requireEnforced(ctx context.Context, probe func() (bool, error)) error {
	enforced, err := probe()
	if enforced || err != nil {
		return err
	}
	if err := p.publish(ctx); err != nil {
		return err
	}
	// The cause may still be a cache, because truescale's server needs no policy.
	if err := p.requirePolicy(ctx, heldPolicy(p.name), nil, mutatingPolicy, validatingPolicy); err != nil {
		return err
	}
	return notYet("its hold is stored, but the server does not enforce it yet")
}

// publish makes sure that the policies for a stock server list the workload.
func (p *pass) publish(ctx context.Context) error {
	switch {
	case p.name.Namespace == "":
		return p.publishClusterHolds(ctx)
	case !p.kind.custom():
		return nil
	}
	err := p.requirePolicy(ctx, heldPolicy(p.name), &p.name, mutatingPolicy, validatingPolicy)
	if _, missing := errors.AsType[*CannotActError](err); missing {
		return p.publishKinds(ctx)
	}
	return err
}

// setEntry replaces the workload's entry in the ledger, or removes it. It fails if somebody else has changed that
// entry since the pass began, but not if they have changed another.
func (p *pass) setEntry(ctx context.Context, entry *ledger.Entry) error {
	namespaces := p.typed.CoreV1().Namespaces()
	for attempt := 1; ; attempt++ {
		present := ledger.Of(p.home, p.name.Namespace)
		next := present.Without(p.name)
		if entry != nil {
			var err error
			if next, err = present.With(*entry); err != nil {
				return cannotAct(reasonTooManyHolds, "%v", err)
			}
		}
		patch, changes := ledgerPatch(p.home, p.name, next)
		if !changes {
			return nil
		}
		stored, err := namespaces.Patch(ctx, p.home.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ledger.Reconciler})
		if err == nil {
			p.home, p.entry, p.wrote = stored, ledger.Of(stored, p.name.Namespace).Find(p.name), true
			if p.name.Namespace == "" {
				return p.publishClusterHolds(ctx)
			}
			return nil
		}
		if !isTransient(err) || attempt == 10 {
			return fmt.Errorf("writing the list of holds on the namespace %s: %w", p.home.Name, err)
		}
		if p.home, err = namespaces.Get(ctx, p.home.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		if !ptr.Equal(ledger.Of(p.home, p.name.Namespace).Find(p.name), p.entry) {
			return notYet("somebody else has changed its hold")
		}
	}
}

// ledgerPatch returns a merge patch that stores a ledger, and whether that changes anything.
func ledgerPatch(home *corev1.Namespace, w ledger.Workload, next ledger.Ledger) (patch []byte, changes bool) {
	orNull := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	_, annotation := w.Home()
	label := home.Labels[ledger.Label]
	if w.Namespace != "" {
		label = map[bool]string{true: "true"}[next.String() != ""]
	}
	patch = fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"labels":{%q:%s},"annotations":{%q:%s}}}`,
		home.ResourceVersion, ledger.Label, toJSON(orNull(label)), annotation, toJSON(orNull(next.String())))
	return patch, label != home.Labels[ledger.Label] || next.String() != home.Annotations[annotation]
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
