package scaling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// readFailed returns the outcome of a wait whose read failed with err, or nil if a later read may succeed.
func (w *waiter) readFailed(ctx context.Context, err error) error {
	if unserved, ok := errors.AsType[*NotScalableError](err); ok {
		return w.noLongerServed(ctx, unserved)
	}
	switch {
	case apierrors.IsNotFound(err):
		return &DeletedError{Workload: w.String()}
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsBadRequest(err):
		return w.wrap(err)
	case !expiring(ctx):
		w.readErr = err
	}
	return nil
}

// noLongerServed handles a resource that has no scale subresource in any version. The workload still exists,
// unless the whole CRD was deleted. The wait goes on for a while, because discovery can be without a resource for
// a moment when a CRD replaces one version by another.
func (w *waiter) noLongerServed(ctx context.Context, unserved *NotScalableError) error {
	if k := w.latest.Load().kind; k.definition != nil {
		if _, err := w.client.getDefinition(ctx, k); apierrors.IsNotFound(err) {
			return &DeletedError{Workload: w.String()}
		}
	}
	if w.unservedSince.IsZero() {
		w.unservedSince = time.Now()
	}
	if time.Since(w.unservedSince) >= w.opts.StatusGrace {
		return w.wrap(unserved)
	}
	w.readErr = unserved
	return nil
}

// stillOurs checks that the object and its replica count are still those of the change.
func (w *waiter) stillOurs(ctx context.Context, seen *observation) error {
	w.change.UID = cmp.Or(w.change.UID, seen.UID)
	switch {
	case seen.UID != "" && seen.UID != w.change.UID:
		return &DeletedError{Workload: w.String(), Replaced: true}
	case seen.object != nil && seen.object.GetDeletionTimestamp() != nil:
		return &DeletedError{Workload: w.String(), Terminating: true}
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

// mayYetReport reports whether an unknown number could still become known. For a built-in kind it cannot, because
// the cause is a missing permission. A custom resource's controller gets StatusGrace to write any status, and then
// as long as it needs to catch up with the spec.
func (w *waiter) mayYetReport() bool {
	switch {
	case !w.last.kind.custom():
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
	case err.Goal == OldPodsGone && w.controllersDenied:
		err.Why = "pods outside its selector may be its own, and finding that out takes the right to get statefulsets and replicasets"
	case w.objectDenied:
		err.Why = fmt.Sprintf("/scale does not say; that takes the right to get %s, or to list pods", w.last.kind.resource.GroupResource())
	case w.last.doubt != "" && w.podsDenied:
		err.Why = w.last.doubt + ", and checking the pods instead takes the right to list them"
	case w.last.doubt != "":
		err.Why = w.last.doubt + ", and it reports no pod selector"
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
