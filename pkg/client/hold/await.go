package hold

import (
	"context"
	"errors"
	"time"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// awaitOrUndo returns the hold h once it is in force. If it cannot act, old takes its place again, which may be nil.
func (c *Client) awaitOrUndo(ctx context.Context, old, h *replicaHold) (*replicaHold, error) {
	latest, err := c.await(ctx, h)
	if _, stalled := errors.AsType[*CannotActError](err); !stalled {
		return latest, err
	}
	undoErr := c.change(ctx, h, func(ctx context.Context, latest *replicaHold) error {
		if old == nil {
			return c.remove(ctx, latest, scaling.DryRunNone)
		}
		latest.Spec = old.Spec
		_, err := c.write(ctx, latest, scaling.DryRunNone)
		return err
	})
	if undoErr == nil {
		undoErr = c.reconcileIfAllowed(ctx, h.workload())
	}
	return nil, errors.Join(err, undoErr)
}

// await returns the hold once its status says that it is in force.
func (c *Client) await(ctx context.Context, h *replicaHold) (latest *replicaHold, err error) {
	if err := c.reconcileIfAllowed(ctx, h.workload()); err != nil {
		return nil, err
	}
	began := time.Now()
	err = retry(ctx, patienceFor(h.workload()), func(ctx context.Context) (err error) {
		if latest, err = c.reread(ctx, h); err != nil {
			return err
		}
		stalled, ready := latest.condition(conditionStalled), latest.condition(conditionReady)
		switch {
		case stalled != nil && isFinal(stalled.Reason, began):
			return &CannotActError{Reason: stalled.Reason, Message: stalled.Message}
		case ready == nil:
			return notYet("its hold is stored, but no controller has acted on it; ask an administrator whether that is running")
		case !latest.ready():
			return notYet(ready.Message)
		}
		return nil
	})
	if errors.Is(err, errLifted) && h.expired() {
		return h, nil
	}
	return latest, err
}

// patienceFor allows for a namespace with many workloads.
func patienceFor(w ledger.Workload) time.Duration {
	if isWholeNamespace(w) {
		return resync
	}
	return patience
}

// isFinal gives a server a moment to enforce a hold without a policy, as truescale's does.
func isFinal(reason string, began time.Time) bool {
	return reason != reasonPolicyIsMissing || time.Since(began) > briefPatience
}

// reconcileIfAllowed does the controller's work, if the caller may. That a hold cannot act is in its status then.
func (c *Client) reconcileIfAllowed(ctx context.Context, w ledger.Workload) error {
	self, err := c.whoAmI(ctx)
	if err != nil || !self.reconciles {
		return err
	}
	return c.once().settle(ctx, w)
}

// settle reconciles a workload until there is nothing left to wait for.
func (r *reconciler) settle(ctx context.Context, w ledger.Workload) error {
	began := time.Now()
	return retry(ctx, patienceFor(w), func(ctx context.Context) error {
		err := r.reconcile(ctx, w)
		stalled, ok := errors.AsType[*CannotActError](err)
		switch {
		case !ok:
			return err
		case isFinal(stalled.Reason, began):
			return nil
		}
		return notYet(stalled.Message)
	})
}
