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
	"github.com/truescale/truescale/pkg/client/scaling"
)

// reconciler makes the ledger and the workloads follow the holds.
type reconciler struct {
	*Client
	kinds kindSource
	// uninstalling is true if every hold is gone, and perhaps their resource. lifted are the holds that there were.
	uninstalling bool
	lifted       []*replicaHold
}

// once returns a reconciler for one call of the Client.
func (c *Client) once() *reconciler {
	return &reconciler{Client: c, kinds: &fetchedKinds{client: c, found: map[schema.GroupResource]*kind{}}}
}

// pass is one look at a workload and its holds, with the writes that follow from it.
type pass struct {
	*reconciler
	name ledger.Workload

	// home has the ledger. own is the entry with the workload's name in it, and entry the one that limits the
	// workload, which may be that of its whole resource. Either may be nil.
	home       *corev1.Namespace
	own, entry *ledger.Entry
	// kind is nil if the workload cannot be held, and unfit then says why.
	kind  *kind
	unfit error
	// workload is nil if it does not exist.
	workload *workload
	holds    []*replicaHold
	// excepted is true if a hold on the namespace leaves the workload out by its name.
	excepted bool

	// wrote is true once the pass has changed the ledger or the workload.
	wrote bool
}

// reconcile brings one workload into line with its holds, or restores it if it has none left, and updates their
// status. Given a whole namespace, it does so for each of its workloads (namespace.go). It never waits for a hold to come into force: an error for which [isTransient] is true asks for another call.
//
// Each write is conditional on the version that was read, and holds are read last. A new hold changes both the
// ledger and the workload before it counts as in force. So a reconciler that has missed the hold loses a race at
// its next write, or else sees the hold in its next pass.
func (r *reconciler) reconcile(ctx context.Context, name ledger.Workload) error {
	passOver := r.passOver
	if isWholeNamespace(name) {
		passOver = func(ctx context.Context, name ledger.Workload) (bool, error) {
			return r.passOverNamespace(ctx, name.Namespace)
		}
	}
	for range 10 {
		if wrote, err := passOver(ctx, name); err != nil || !wrote {
			return err
		}
	}
	return notYet("somebody else keeps changing it")
}

func (r *reconciler) passOver(ctx context.Context, name ledger.Workload) (wrote bool, err error) {
	p, err := r.look(ctx, name)
	switch {
	case p == nil:
		return false, err
	case len(p.holds) == 0:
		err = p.release(ctx)
	default:
		err = p.enforce(ctx)
	}
	return p.wrote, err
}

// dropExpired returns the holds whose time has not come. Of the others, it deletes those on w.
func (r *reconciler) dropExpired(ctx context.Context, holds []*replicaHold, w ledger.Workload) (lasting []*replicaHold, err error) {
	for _, h := range holds {
		switch {
		case !h.expired():
			lasting = append(lasting, h)
		case h.workload() == w:
			// The Event comes first, or it would name the reconciler's user. A missing one must not prolong the hold.
			_ = r.recordLifting(ctx, h, "its end time")
			if err := r.remove(ctx, h, scaling.DryRunNone); err != nil {
				return nil, fmt.Errorf("ending the hold %s: %w", h.Name, err)
			}
		}
	}
	return lasting, nil
}

// kindOf returns nil if a resource cannot be held.
func (r *reconciler) kindOf(ctx context.Context, resource schema.GroupResource) (*kind, error) {
	if k := findKind(builtInKinds, resource); k != nil {
		return k, nil
	}
	return r.kinds.find(ctx, resource)
}

// look returns nil if the namespace is gone or going. Nothing must start again in that.
func (r *reconciler) look(ctx context.Context, name ledger.Workload) (*pass, error) {
	p, err := r.lookAtWorkload(ctx, name)
	if p == nil || r.uninstalling {
		return p, err
	}
	holds, err := r.holdsAround(ctx, name)
	if err == nil {
		holds, err = r.dropExpired(ctx, holds, name)
	}
	if err != nil {
		return nil, err
	}
	onNamespace := covering(holds, wholeNamespace(name.Namespace))
	for _, h := range onNamespace {
		// What a hold covered before its spec changed says nothing of what its new author may reach.
		if h.Status.ObservedGeneration != h.Generation {
			if err := r.extend(ctx, h, onNamespace); err != nil {
				return nil, err
			}
		}
		p.excepted = p.excepted || h.coversResource(name) && h.excepts(name)
	}
	if p.holds = covering(holds, name); p.workload != nil {
		p.holds = p.workload.applicable(p.holds)
	}
	return p, nil
}

func (r *reconciler) lookAtWorkload(ctx context.Context, name ledger.Workload) (*pass, error) {
	namespace, _ := name.Home()
	home, err := r.typed.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if err != nil || home.DeletionTimestamp != nil {
		return nil, ignoreNotFound(err)
	}
	p := &pass{reconciler: r, name: name, home: home}
	k, err := r.kindOf(ctx, name.Resource)
	if err != nil {
		return nil, err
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
	p.readLedger()
	return p, nil
}

func (p *pass) readLedger() {
	var object metav1.Object
	if p.workload != nil {
		object = p.workload.object
	}
	held := ledger.Of(p.home, p.name.Namespace)
	p.own, p.entry = held.Find(p.name), held.Covering(p.name, object)
}

// ofResource returns the entry of the workload's whole resource, or nil.
func (p *pass) ofResource() *ledger.Entry {
	return ledger.Of(p.home, p.name.Namespace).Find(ledger.Workload{Resource: p.name.Resource, Namespace: p.name.Namespace, Name: ledger.Every})
}

// enforce puts the holds that can act in force. If none can, whatever is in force stays.
func (p *pass) enforce(ctx context.Context) error {
	outcomes := map[*replicaHold]outcome{}
	var able []*replicaHold
	var err, refusal error
	for _, h := range p.holds {
		problem := contradiction(h, p.holds)
		// A hold behind an exact count has no effect, so there is nothing to check until that ends.
		if problem == nil && err == nil && (len(able) == 0 || !able[0].limit().Exact) {
			problem = p.check(ctx, h)
		}
		if _, stalled := errors.AsType[*CannotActError](problem); stalled {
			outcomes[h], refusal = outcome{err: problem}, cmp.Or(refusal, problem)
		} else {
			able, err = append(able, h), cmp.Or(err, problem)
		}
	}
	entry := combine(p.name, able)
	if entry != nil && err == nil {
		err = p.bringIntoForce(ctx, entry, outcomes)
	}
	if p.wrote && err == nil {
		// The next pass reports, once it has seen that nothing has changed meanwhile.
		return nil
	}
	for _, h := range p.holds {
		o := outcomes[h]
		if slices.Contains(able, h) {
			o.entry, o.err = entry, err
		}
		// A hold on the namespace has its status from the pass over that.
		if h.Spec.Workload == nil {
			continue
		}
		if statusErr := p.report(ctx, h, o); statusErr != nil {
			return cmp.Or(err, statusErr)
		}
	}
	return cmp.Or(err, refusal)
}

// check returns a [CannotActError] if a hold must not, or cannot, decide the count.
func (p *pass) check(ctx context.Context, h *replicaHold) error {
	if p.unfit != nil {
		return p.unfit
	}
	if p.kind == cronJobs && h.limit() != ledger.Exactly(0) {
		return cannotAct(reasonCountRefused, "a CronJob can only be held at 0, which suspends it")
	}
	if !sameOrder(p.entry, new(h.entry(p.name))) {
		// Without the guard, nothing has checked that the author may scale the workload.
		if err := p.requirePolicy(ctx, guardPolicy, nil, validatingPolicy); err != nil {
			return err
		}
	}
	if p.workload == nil {
		return nil
	}
	if err := p.workload.checkVolumeClaims(h); err != nil {
		return err
	}
	if nearest := h.limit().Nearest(p.workload.count()); nearest != nil {
		return p.checkCount(ctx, *nearest)
	}
	return nil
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
func (p *pass) bringIntoForce(ctx context.Context, entry *ledger.Entry, outcomes map[*replicaHold]outcome) error {
	w := p.workload
	if w != nil && p.entry == nil && w.annotated() && !w.leftAsHeld() {
		if err := w.annotate(ctx, nil, nil, w.object.GetManagedFields()); err != nil {
			return err
		}
	}
	own := entry
	if sameOrder(entry, p.ofResource()) && !slices.ContainsFunc(p.holds, func(h *replicaHold) bool { return h.Spec.Workload != nil }) {
		own = nil
	}
	if err := p.setEntry(ctx, own); err != nil {
		return err
	}
	if w == nil {
		return p.publish(ctx, p.name, p.kind)
	}

	keeps := func() (bool, error) { return keepsCount(ctx, w.client, w.Name) }
	// A record that exists follows the holds also while they are not enforced, so that they can still be lifted.
	if w.record() == nil {
		if err := p.requireEnforced(ctx, keeps); err != nil {
			return err
		}
	}
	var err error
	if entry.Limit.Exact {
		err = p.updateRecord(ctx, entry, outcomes)
	} else {
		err = p.dropRecord(ctx, entry)
	}
	if err == nil {
		err = p.requireEnforced(ctx, keeps)
	}
	if err != nil {
		return err
	}
	if !entry.Limit.Allows(w.count()) {
		p.wrote = true
		return w.setCount(ctx, entry.Limit.Nearest(w.count()), nil)
	}
	return p.requireEnforced(ctx, func() (bool, error) { return limitsScale(ctx, w, entry.Limit) })
}

// dropRecord is for bounds, which have nothing to restore. A workload that was held at a count gets its own back first.
func (p *pass) dropRecord(ctx context.Context, entry *ledger.Entry) error {
	w := p.workload
	if w.leftAsHeld() || w.ask().Created {
		return p.restore(ctx, entry)
	}
	if w.record() == nil && w.object.GetAnnotations()[ledger.HeldAnnotation] == entry.Message() {
		return nil
	}
	p.wrote = true
	return w.annotate(ctx, nil, entry, w.object.GetManagedFields())
}

// updateRecord also sets the scalers' claims aside.
func (p *pass) updateRecord(ctx context.Context, entry *ledger.Entry, outcomes map[*replicaHold]outcome) error {
	w := p.workload
	r, err := w.before(p.holds)
	if err != nil {
		return err
	}
	known := r.ResumeAt
	r.Hold, r.Held, r.ResumeAt = entry.Hold, entry.Limit.Min, nil
	if err := w.noteInvented(ctx, r); err != nil {
		return err
	}
	for _, h := range p.holds {
		at := h.Spec.PreviousReplicas
		if at == nil || r.ResumeAt != nil || p.kind == cronJobs {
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
	annotations := w.object.GetAnnotations()
	if len(claims) == 0 && !w.ask().Created && annotations[ledger.BeforeAnnotation] == toJSON(r) && annotations[ledger.HeldAnnotation] == entry.Message() {
		return nil
	}
	p.wrote = true
	return w.annotate(ctx, r, entry, entries)
}

// requireEnforced runs a probe, and says why it failed.
func (p *pass) requireEnforced(ctx context.Context, probe func() (bool, error)) error {
	enforced, err := probe()
	if enforced || err != nil {
		return err
	}
	if err := p.publish(ctx, p.name, p.kind); err != nil {
		return err
	}
	// The cause may still be a cache, because truescale's server needs no policy.
	if err := p.requirePolicy(ctx, heldPolicy(p.name), nil, mutatingPolicy, validatingPolicy); err != nil {
		return err
	}
	return notYet("its hold is stored, but the server does not enforce it yet")
}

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

// setEntry replaces the workload's own entry in the ledger, or removes it.
func (p *pass) setEntry(ctx context.Context, entry *ledger.Entry) error {
	home, wrote, err := p.changeLedger(ctx, p.home, entryChange{workload: p.name, from: p.own, to: entry})
	if err != nil || !wrote {
		return err
	}
	p.home, p.wrote = home, true
	p.readLedger()
	if p.name.Namespace == "" {
		return p.publishClusterHolds(ctx)
	}
	return nil
}

// entryChange replaces one entry of a ledger. Nil is no entry.
type entryChange struct {
	workload ledger.Workload
	from, to *ledger.Entry
}

// changeLedger returns the Namespace after the changes, which are all to one ledger. It fails if somebody else has changed
// one of those entries, but not if they have changed another.
func (r *reconciler) changeLedger(ctx context.Context, home *corev1.Namespace, changes ...entryChange) (_ *corev1.Namespace, wrote bool, err error) {
	namespaces, first := r.typed.CoreV1().Namespaces(), changes[0].workload
	for attempt := 1; ; attempt++ {
		next := ledger.Of(home, first.Namespace)
		for _, change := range changes {
			switch {
			case !sameOrder(next.Find(change.workload), change.from):
				return nil, false, notYet("somebody else has changed its hold")
			case change.to == nil:
				next = next.Without(change.workload)
			default:
				if next, err = next.With(*change.to); err != nil {
					return nil, false, cannotAct(reasonTooManyHolds, "%v", err)
				}
			}
		}
		patch, differs := ledgerPatch(home, first, next)
		if !differs {
			return home, false, nil
		}
		stored, err := namespaces.Patch(ctx, home.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ledger.Reconciler})
		if err == nil {
			return stored, true, nil
		}
		if !isTransient(err) || attempt == 10 {
			return nil, false, fmt.Errorf("writing the list of holds on the namespace %s: %w", home.Name, err)
		}
		if home, err = namespaces.Get(ctx, home.Name, metav1.GetOptions{}); err != nil {
			return nil, false, err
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
