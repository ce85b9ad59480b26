package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// ResumeOptions configure [Client.Resume]. The zero value lifts the caller's own hold.
type ResumeOptions struct {
	// Replicas is the count to resume at. It is an error if another hold would remain.
	Replicas *int32
	// Names, if it is not nil, lists the holds to lift, whoever placed them.
	Names []string
	// Reason, if it is not empty, lifts the holds with that reason, whoever placed them.
	Reason string
	// Bulk is like that of [Options]. It decides if the caller has placed some holds in bulk and others by name.
	Bulk   bool
	DryRun scaling.DryRun
}

// purpose is the same for the holds that one user has placed for one end.
func (h Hold) purpose() string {
	if h.Reason == "" && h.Bulk {
		return "\x00bulk"
	}
	return h.Reason
}

// Choose returns those of the holds that [Client.Resume] would lift. Unless the options name any, they are the
// caller's own. If those have several purposes, the error is an [AmbiguousError].
func (c *Client) Choose(ctx context.Context, holds []Hold, opts ResumeOptions) ([]Hold, error) {
	only := func(holds []Hold, keep func(Hold) bool) []Hold {
		return slices.DeleteFunc(slices.Clone(holds), func(h Hold) bool { return !keep(h) })
	}
	if opts.Names != nil || opts.Reason != "" {
		return only(holds, func(h Hold) bool {
			return (opts.Names == nil || slices.Contains(opts.Names, h.Name)) && (opts.Reason == "" || h.Reason == opts.Reason)
		}), nil
	}
	self, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	// oneOfEach has a hold for each purpose.
	oneOfEach := func(holds []Hold) []Hold {
		seen := sets.New[string]()
		return only(holds, func(h Hold) bool {
			defer seen.Insert(h.purpose())
			return !seen.Has(h.purpose())
		})
	}
	own := only(holds, func(h Hold) bool { return h.HeldBy == self.name })
	if len(oneOfEach(own)) <= 1 {
		return own, nil
	}
	if placedAlike := oneOfEach(only(own, func(h Hold) bool { return h.Bulk == opts.Bulk })); len(placedAlike) == 1 {
		return only(own, func(h Hold) bool { return h.purpose() == placedAlike[0].purpose() }), nil
	}
	return nil, &AmbiguousError{Holds: oneOfEach(own)}
}

// Resume lifts holds, and returns once the workload has the count that follows. After its last hold, that is the
// count that the last deploy during the hold asked for. It is the count from before the hold if there was no such
// deploy, or if that count was a scaler's.
//
// A hold on the whole namespace is not lifted, but leaves the workload out from then on.
//
// If no hold is to be lifted, the workload stays as it is. It need not exist. Resume needs what [Client.Hold] needs.
func (c *Client) Resume(ctx context.Context, w *scaling.Workload, opts ResumeOptions) (Result, error) {
	if err := validateCount(opts.Replicas); err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	if err := c.RequireInstalled(ctx); err != nil {
		return Result{}, err
	}
	before, err := w.Ownership(ctx)
	if ignoreNotFound(err) != nil {
		return Result{}, err
	}
	var view *workload
	if err == nil {
		view = viewOf(w, before)
	}
	result, resumeErr := c.resume(ctx, w.Ref(), view, opts)
	switch {
	case resumeErr != nil:
		return Result{}, fmt.Errorf("%s: %w", w, resumeErr)
	case result.Hold == nil && len(result.Others) == 0 && err != nil:
		return Result{}, err
	}
	result.Before = before
	return result, nil
}

// ResumeRef is like [Client.Resume] for what is no [scaling.Workload]: one of the [CronJobs], a whole [Namespace], or
// something that a hold names but that cannot be held.
func (c *Client) ResumeRef(ctx context.Context, ref scaling.Ref, opts ResumeOptions) (Result, error) {
	if err := cmp.Or(validateCount(opts.Replicas), c.RequireInstalled(ctx)); err != nil {
		return Result{}, err
	}
	name := workloadOf(ref)
	if !isWholeNamespace(name) {
		opts.Replicas = nil
	}
	var view *workload
	if name.Resource == ledger.CronJobs {
		var err error
		if view, err = c.readWorkload(ctx, name, cronJobs); err != nil {
			return Result{}, err
		}
	}
	return c.resume(ctx, ref, view, opts)
}

// resume takes the workload as it is now, or nil.
func (c *Client) resume(ctx context.Context, ref scaling.Ref, w *workload, opts ResumeOptions) (Result, error) {
	name := workloadOf(ref)
	lifted, others, err := c.lift(ctx, name, opts)
	if err != nil {
		return Result{}, err
	}
	result := Result{Others: describeAll(others)}
	if len(lifted) > 0 {
		result.Hold = lifted[0].describe()
	}
	if isWholeNamespace(name) && opts.DryRun == scaling.DryRunNone {
		err = retry(ctx, patienceFor(name), func(ctx context.Context) error { return c.checkLeftLedger(ctx, name.Namespace, lifted) })
	}
	if w == nil {
		return result, err
	}

	replicas := w.count()
	stillPinned := len(others) > 0 && others[0].limit().Exact
	switch {
	case opts.DryRun == scaling.DryRunNone:
		replicas, err = c.awaitResumed(ctx, ref, len(lifted) > 0)
	case len(lifted) == 0:
	case opts.Replicas != nil && lifted[0].limit().Exact:
		replicas = opts.Replicas
	default:
		var r *record
		if r, err = w.before(lifted); err == nil {
			replicas, err = c.countAfter(ctx, w, r)
		}
		if len(others) > 0 {
			replicas = combine(name, others).Limit.Nearest(replicas)
		}
	}
	result.setChange(w, replicas)
	if len(lifted) > 0 && !stillPinned {
		result.Asked = w.ask().Replicas
	}
	return result, err
}

// checkLeftLedger fails while the ledger names one of the holds. A caller who may not read it cannot wait for that.
func (c *Client) checkLeftLedger(ctx context.Context, namespace string, lifted []*replicaHold) error {
	homes, err := c.homes(ctx, namespace)
	for _, entry := range entriesOf(homes...) {
		if entry.Workload.Name == ledger.Every && slices.ContainsFunc(lifted, func(h *replicaHold) bool { return h.id() == entry.Hold }) {
			return errNotRestored
		}
	}
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

const errNotRestored = notYet("its hold is deleted, but no controller has restored its count; ask an administrator whether that is running")

func (c *Client) lift(ctx context.Context, w ledger.Workload, opts ResumeOptions) (lifted, others []*replicaHold, err error) {
	holds, err := c.holdsOn(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := c.Choose(ctx, describeAll(holds), opts)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range holds {
		if slices.ContainsFunc(chosen, func(other Hold) bool { return other.Name == h.Name }) {
			lifted = append(lifted, h)
		} else {
			others = append(others, h)
		}
	}
	switch {
	case opts.Replicas != nil && len(lifted) > 0 && len(others) > 0:
		return nil, nil, fmt.Errorf("it cannot resume at %d, because other holds would remain: %s", *opts.Replicas, enumerate(describeAll(others), Hold.String))
	case opts.Replicas != nil && slices.ContainsFunc(lifted, func(h *replicaHold) bool { return !h.limit().Exact }):
		return nil, nil, fmt.Errorf("it cannot resume at %d, because the count stays where it is when bounds end; set it afterwards", *opts.Replicas)
	case opts.Replicas != nil && opts.DryRun == scaling.DryRunNone && slices.ContainsFunc(lifted, func(h *replicaHold) bool { return h.workload() != w }):
		return nil, nil, fmt.Errorf("it cannot resume at %d, because its hold is on the whole namespace; set the count afterwards", *opts.Replicas)
	case opts.DryRun == scaling.DryRunClient:
		return lifted, others, nil
	}

	deleting := slices.Clone(lifted)
	for i := 0; i < len(deleting) && opts.Replicas != nil && opts.DryRun == scaling.DryRunNone; i++ {
		if deleting[i], err = c.setResumeCount(ctx, deleting[i], opts.Replicas); err != nil {
			return nil, nil, err
		}
	}
	// The hold that decides goes last, so that the workload does not pass through the counts of the others.
	for i, h := range slices.Backward(deleting) {
		if h.workload() == w {
			err = c.deleteHold(ctx, h, lifted[i], opts.DryRun)
		} else {
			err = c.leaveOut(ctx, h, w, opts.DryRun)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if opts.DryRun != scaling.DryRunNone {
		return lifted, others, nil
	}
	// With no hold to lift, an earlier call may have been interrupted just after it deleted one.
	return lifted, others, c.reconcileIfAllowed(ctx, w)
}

// leaveOut exempts a workload from a hold on its namespace.
func (c *Client) leaveOut(ctx context.Context, h *replicaHold, w ledger.Workload, dryRun scaling.DryRun) error {
	var stored *replicaHold
	err := c.change(ctx, h, func(ctx context.Context, latest *replicaHold) (err error) {
		latest.except(Exception{Group: w.Resource.Group, Resource: w.Resource.Resource, Name: w.Name})
		stored, err = c.write(ctx, latest, dryRun)
		return err
	})
	if err == nil && dryRun == scaling.DryRunNone {
		_, err = c.await(ctx, stored)
	}
	return err
}

// setResumeCount returns once the reconciler has copied the count to the workload, where it outlasts the hold.
func (c *Client) setResumeCount(ctx context.Context, h *replicaHold, replicas *int32) (stored *replicaHold, err error) {
	err = c.change(ctx, h, func(ctx context.Context, latest *replicaHold) (err error) {
		latest.Spec.PreviousReplicas = replicas
		stored, err = c.write(ctx, latest, scaling.DryRunNone)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A hold that is not in force for another reason must not keep its workload from being resumed.
	_, err = c.await(ctx, stored)
	if stalled, ok := errors.AsType[*CannotActError](err); ok && stalled.Reason != reasonCountRefused {
		return stored, nil
	}
	if err != nil {
		return c.awaitOrUndo(ctx, h, stored)
	}
	return stored, nil
}

// deleteHold records the lifting of original, which is h before this call changed it.
func (c *Client) deleteHold(ctx context.Context, h, original *replicaHold, dryRun scaling.DryRun) error {
	self, err := c.whoAmI(ctx)
	if err != nil {
		return err
	}
	err = c.change(ctx, h, func(ctx context.Context, latest *replicaHold) error { return c.remove(ctx, latest, dryRun) })
	if errors.Is(err, errLifted) {
		return nil
	}
	if err == nil && dryRun == scaling.DryRunNone {
		// If the caller may not create Events, the controller records the deletion.
		_ = c.recordLifting(ctx, original, self.name)
	}
	return err
}

// awaitResumed returns the workload's count once that follows from the holds that remain.
func (c *Client) awaitResumed(ctx context.Context, ref scaling.Ref, liftedAny bool) (replicas *int32, err error) {
	err = retry(ctx, patience, func(ctx context.Context) error {
		holds, err := c.holdsOn(ctx, workloadOf(ref))
		if err != nil {
			return err
		}
		w, err := c.view(ctx, ref)
		if err != nil {
			return ignoreNotFound(err)
		}
		replicas, holds = w.count(), w.applicable(holds)
		if len(holds) > 0 {
			entry, r := combine(w.Workload, slices.DeleteFunc(holds, func(h *replicaHold) bool { return !h.ready() })), w.record()
			if entry != nil && r != nil && (!entry.Limit.Exact || r.Hold != entry.Hold || !w.leftAsHeld()) {
				return errNotRestored
			}
			return nil
		}
		held, err := keepsCount(ctx, w.client, w.Name)
		switch {
		case held || liftedAny && w.annotated() && !w.hasOnlyCopies():
			return errNotRestored
		case isRefusal(err):
			return nil
		}
		return ignoreNotFound(err)
	})
	return replicas, err
}
