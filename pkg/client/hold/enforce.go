package hold

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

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
