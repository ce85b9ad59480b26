package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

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
// If no hold is to be lifted, the workload stays as it is. It need not exist. Resume needs what [Client.Hold] needs.
func (c *Client) Resume(ctx context.Context, w *scaling.Workload, opts ResumeOptions) (Result, error) {
	if err := validateCount(opts.Replicas); err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	if err := c.RequireInstalled(ctx); err != nil {
		return Result{}, err
	}
	before, readErr := w.Ownership(ctx)
	if readErr != nil && !apierrors.IsNotFound(readErr) {
		return Result{}, readErr
	}
	lifted, others, err := c.lift(ctx, workloadOf(w.Ref()), opts)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}

	var result Result
	switch {
	case readErr == nil:
		if result, err = c.resultOfResume(ctx, w, before, lifted, others, opts); err != nil {
			return Result{}, fmt.Errorf("%s: %w", w, err)
		}
	case len(lifted)+len(others) == 0:
		return Result{}, readErr
	}
	if result.Others = describeAll(others); len(lifted) > 0 {
		result.Hold = lifted[0].describe()
	}
	return result, nil
}

// Lift is like [Client.Resume] for a workload whose kind the cluster does not have, or cannot scale.
func (c *Client) Lift(ctx context.Context, ref scaling.Ref, opts ResumeOptions) error {
	opts.Replicas = nil
	_, _, err := c.lift(ctx, workloadOf(ref), opts)
	return err
}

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
		if err := c.deleteHold(ctx, h, lifted[i], opts.DryRun); err != nil {
			return nil, nil, err
		}
	}
	if opts.DryRun != scaling.DryRunNone {
		return lifted, others, nil
	}
	// With no hold to lift, an earlier call may have been interrupted just after it deleted one.
	return lifted, others, c.reconcileIfAllowed(ctx, w)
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

// resultOfResume waits for the count that follows from the holds that remain, or foresees it in a dry run.
func (c *Client) resultOfResume(ctx context.Context, w *scaling.Workload, before scaling.Ownership, lifted, others []*replicaHold, opts ResumeOptions) (Result, error) {
	view := viewOf(w, before)
	replicas, asked := view.count(), view.ask().Replicas
	var err error
	switch {
	case opts.DryRun == scaling.DryRunNone:
		replicas, err = c.awaitResumed(ctx, w, lifted)
	case len(lifted) == 0:
	case len(others) > 0:
		replicas = &others[0].Spec.Replicas
	case opts.Replicas != nil:
		replicas = opts.Replicas
	default:
		var r *record
		if r, err = view.before(lifted); err == nil {
			replicas, err = c.countAfter(ctx, view, r)
		}
	}
	result := resultOf(before, ptr.Deref(replicas, 0))
	result.Unset = replicas == nil
	if len(lifted) > 0 && len(others) == 0 {
		result.Asked = asked
	}
	return result, err
}

// awaitResumed returns the workload's count once none of the lifted holds decides it any more.
func (c *Client) awaitResumed(ctx context.Context, w *scaling.Workload, lifted []*replicaHold) (replicas *int32, err error) {
	err = retry(ctx, patience, func(ctx context.Context) error {
		holds, err := c.holdsOn(ctx, workloadOf(w.Ref()))
		if err != nil {
			return err
		}
		current, err := w.Ownership(ctx)
		if err != nil {
			return ignoreNotFound(err)
		}
		view := viewOf(w, current)
		replicas = view.count()
		pending := notYet("its hold is deleted, but no controller has restored its count; ask an administrator whether that is running")
		if len(holds) > 0 {
			r := view.record()
			isDecider := func(h *replicaHold) bool { return r != nil && r.Hold == h.id() }
			if len(lifted) > 0 && slices.ContainsFunc(holds, (*replicaHold).ready) && (slices.ContainsFunc(lifted, isDecider) || !view.leftAsHeld()) {
				return pending
			}
			return nil
		}
		held, err := keepsCount(ctx, view.client, view.Name)
		switch {
		case len(lifted) == 0 && isRefusal(err):
			return nil
		case held || len(lifted) > 0 && view.annotated():
			return pending
		}
		return ignoreNotFound(err)
	})
	return replicas, err
}
