package scaling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// stillOurs checks that the object and its count are still those of the change.
func (w *waiter) stillOurs(ctx context.Context, seen *observation) error {
	w.change.UID = cmp.Or(w.change.UID, seen.UID)
	switch {
	case seen.UID != "" && seen.UID != w.change.UID:
		return &DeletedError{Workload: w.String(), Replaced: true}
	case seen.object != nil && seen.object.GetDeletionTimestamp() != nil:
		return &DeletedError{Workload: w.String()}
	case seen.Desired == w.change.To:
		return nil
	}
	superseded := &SupersededError{Workload: w.String(), Wanted: w.change.To, Actual: seen.Desired}
	// The outcome stands even if the writer cannot be named.
	if ownership, err := w.Ownership(ctx); err == nil && ownership.Replicas == seen.Desired {
		for _, owner := range ownership.Owners {
			if !slices.Contains(superseded.By, owner.Entry.Manager) {
				superseded.By = append(superseded.By, owner.Entry.Manager)
			}
		}
	}
	return superseded
}

// mayYetReport reports whether an unknown number could become known. For a built-in kind the caller lacks
// a right. A custom resource's controller gets some time to report at all, and then until it has caught up.
func (w *waiter) mayYetReport() bool {
	switch {
	case !w.kind.custom():
		return false
	case w.last.Counted == Unknown:
		return time.Since(w.started) < w.opts.StatusGrace
	}
	return w.last.Stale || w.last.Counted != w.last.Desired
}

func (w *waiter) cannotTell() error {
	err := &CannotTellError{Workload: w.String(), Goal: w.last.undecidable(w.goal)}
	switch {
	case w.last.Counted == Unknown:
		err.Goal, err.Why = Counted, "its status reports no replica count; is its controller running?"
	case w.objectDenied:
		err.Why = fmt.Sprintf("/scale does not say; that takes the right to get %s, or to list pods", w.kind.resource.GroupResource())
	case w.podsDenied:
		err.Why = "that takes the right to list pods"
	case err.Goal == OldPodsGone:
		err.Why = "it reports no pod selector"
	default:
		err.Why = "it reports no availableReplicas, readyReplicas or pod selector"
	}
	return err
}

func (w *waiter) ended(ctx context.Context) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return w.wrap(ctx.Err())
	}
	timeout := &TimeoutError{Workload: w.String(), Waited: time.Since(w.started), ReadErr: w.readErr}
	if w.last != nil {
		if w.last.Counted == Unknown && w.last.undecidable(w.goal) != 0 {
			return w.cannotTell()
		}
		timeout.Last = &w.last.Status
	}
	return timeout
}
