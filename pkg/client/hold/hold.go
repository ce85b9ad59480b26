package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// maxReasonLength is that of a ReplicaHold's schema. It is checked here too, for a plainer message.
const maxReasonLength = 512

// notText matches what would break a line, or change how a terminal shows the text around it.
var notText = regexp.MustCompile(`[\p{Cc}\x{2028}-\x{202E}\x{2066}-\x{2069}]`)

// Options configure [Client.Hold]. The zero value holds the workload at its present replica count.
type Options struct {
	// Replicas is the count to hold the workload at. It defaults to the count of the hold that is changed, if
	// any, and otherwise to the present count.
	Replicas *int32
	// Reason is shown to whoever writes the workload. It is one line of at most 512 characters.
	Reason string
	// Name is the ReplicaHold to create or change, whoever placed it. By default, the caller's hold with the same
	// reason is changed. With no reason either, that is the caller's only hold, which keeps its reason.
	Name string
	// Bulk says that the workload is one of many that a selector chose, so the caller may not have its other holds
	// in mind. A hold with no reason then never changes one that has a reason, or that was not placed in bulk.
	Bulk bool
	// DeleteVolumeClaims allows a hold to scale a StatefulSet that deletes its volume claims when it scales down.
	DeleteVolumeClaims bool
	DryRun             scaling.DryRun
}

// Validate returns the error that [Client.Hold] would return for these options.
func (o Options) Validate() error {
	switch length := utf8.RuneCountInString(o.Reason); {
	case length > maxReasonLength:
		return fmt.Errorf("the reason has %d characters, and may have %d", length, maxReasonLength)
	case !utf8.ValidString(o.Reason):
		return errors.New("the reason is not valid UTF-8")
	case notText.MatchString(o.Reason):
		return fmt.Errorf("the reason must be one line of text, but contains %+q", notText.FindString(o.Reason))
	case o.Name != "" && len(validation.IsDNS1123Subdomain(o.Name)) > 0:
		return fmt.Errorf("the name %q is not valid: use lower-case letters, digits, '-' and '.'", o.Name)
	}
	return validateCount(o.Replicas)
}

func validateCount(replicas *int32) error {
	if replicas != nil && *replicas < 0 {
		return fmt.Errorf("the count must be 0 or more, not %d", *replicas)
	}
	return nil
}

// Result says what [Client.Hold] or [Client.Resume] did.
type Result struct {
	// Hold is the hold that was placed or lifted. It is nil if Resume lifted none.
	Hold *Hold
	// Others are the other holds that the workload has now, the lowest count first.
	Others []Hold
	// Change is the change of the workload's replica count, which [scaling.Workload.Wait] can follow. It is
	// nil if Resume found no workload.
	Change *scaling.Change
	// Unset is true if Resume has left the count unset, as it was before the hold. Change.To is then 0.
	Unset bool
	// Asked is the count that the last deploy during the hold asked for, if Resume has lifted the last hold.
	Asked *int32
	// Before describes the workload as it was found, if Change is set.
	Before scaling.Ownership
}

func resultOf(before scaling.Ownership, replicas int32) Result {
	return Result{Change: &scaling.Change{From: max(0, before.Replicas), To: replicas, UID: before.Object.GetUID()}, Before: before}
}

// viewOf returns a workload as the caller has read it.
func viewOf(w *scaling.Workload, o scaling.Ownership) *workload {
	return &workload{
		Workload: workloadOf(w.Ref()), client: w.Resource(), kind: w.GroupVersionKind().GroupKind(),
		field: replicacount.Field{Path: o.Path, Unit: o.Unit}, object: o.Object,
	}
}

// Hold pins the workload's replica count, or changes a hold, and returns once the hold is in force and the workload
// has the lowest count of its holds. A hold that cannot act is taken back, with a [CannotActError].
//
// The workload must exist. The caller needs permission to get and patch it, to patch its scale subresource, and to
// write ReplicaHolds. On a stock server, a caller who is no cluster administrator also needs the [Controller].
func (c *Client) Hold(ctx context.Context, w *scaling.Workload, opts Options) (Result, error) {
	if err := opts.Validate(); err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	if err := c.RequireInstalled(ctx); err != nil {
		return Result{}, err
	}
	before, err := w.Ownership(ctx)
	if err != nil {
		return Result{}, err
	}
	result, err := c.hold(ctx, viewOf(w, before), opts)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	lowest := result.Hold.Replicas
	if len(result.Others) > 0 {
		lowest = min(lowest, result.Others[0].Replicas)
	}
	result.Change, result.Before = resultOf(before, lowest).Change, before
	return result, nil
}

func (c *Client) hold(ctx context.Context, w *workload, opts Options) (Result, error) {
	self, err := c.whoAmI(ctx)
	if err != nil {
		return Result{}, err
	}
	var holds []*replicaHold
	var old, h *replicaHold
	var taken []string
	err = retry(ctx, patience, func(ctx context.Context) (err error) {
		if holds, err = c.holdsOn(ctx, w.Workload); err != nil {
			return err
		}
		old = holdToChange(holds, self.name, opts)
		if h, err = nextHold(w, old, self.name, opts, taken); err != nil {
			return err
		}
		if err := c.checkAhead(ctx, w, h, opts.DryRun); err != nil || opts.DryRun == scaling.DryRunClient {
			return err
		}
		name := h.Name
		if h, err = c.write(ctx, h, opts.DryRun); apierrors.IsAlreadyExists(err) && opts.Name == "" {
			taken = append(taken, name)
			return notYet("the name of its hold is taken")
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	if opts.DryRun == scaling.DryRunNone {
		if h, err = c.awaitOrUndo(ctx, old, h); err != nil {
			return Result{}, err
		}
	}
	result := Result{Hold: h.describe(), Others: describeAll(slices.DeleteFunc(holds, func(other *replicaHold) bool { return other == old }))}
	if opts.DryRun != scaling.DryRunNone {
		before, err := w.before(nil)
		if err != nil {
			return Result{}, err
		}
		result.Hold.PreviousReplicas = cmp.Or(result.Hold.PreviousReplicas, before.Replicas)
	}
	return result, nil
}

// holdToChange returns the hold that has the purpose of the options, or nil.
func holdToChange(holds []*replicaHold, user string, opts Options) *replicaHold {
	matching := func(matches func(Hold) bool) []*replicaHold {
		return slices.DeleteFunc(slices.Clone(holds), func(h *replicaHold) bool { return !matches(*h.describe()) })
	}
	found := matching(func(h Hold) bool {
		if opts.Name != "" {
			return h.Name == opts.Name
		}
		return h.HeldBy == user && h.purpose() == Hold{Reason: opts.Reason, Bulk: opts.Bulk}.purpose()
	})
	if len(found) == 0 && opts.Name == "" && opts.Reason == "" && !opts.Bulk {
		if own := matching(func(h Hold) bool { return h.HeldBy == user && !h.Bulk }); len(own) == 1 {
			found = own
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// nextHold returns old, which may be nil, as the options change it. taken are the names that have been tried.
func nextHold(w *workload, old *replicaHold, user string, opts Options, taken []string) (*replicaHold, error) {
	h := newHold(w.Workload, "")
	if len(taken) > 0 {
		h = newHold(w.Workload, fmt.Sprint(user, opts.Reason, len(taken)))
	}
	h.Name = cmp.Or(opts.Name, h.Name)
	if opts.Bulk {
		h.Annotations = map[string]string{bulkAnnotation: "true"}
	}
	replicas := cmp.Or(opts.Replicas, w.count())
	if old != nil {
		*h = *old
		replicas = cmp.Or(opts.Replicas, &old.Spec.Replicas)
	}
	if replicas == nil {
		return nil, errors.New("its replica count is unset, so name the count to hold it at")
	}
	h.Spec.Replicas, h.Spec.Reason, h.Spec.HeldBy = *replicas, cmp.Or(opts.Reason, h.Spec.Reason), user
	h.Spec.DeleteVolumeClaims = h.Spec.DeleteVolumeClaims || opts.DeleteVolumeClaims
	return h, nil
}

// checkAhead makes the reconciler's checks, as far as the caller can, so that a dry run has them too.
func (c *Client) checkAhead(ctx context.Context, w *workload, h *replicaHold, dryRun scaling.DryRun) error {
	if err := w.checkVolumeClaims(h.Spec); err != nil || dryRun != scaling.DryRunServer {
		return err
	}
	err := w.tryCount(ctx, h.Spec.Replicas)
	if apierrors.IsConflict(err) {
		if latest, err := w.client.Get(ctx, w.Name, metav1.GetOptions{}); err == nil {
			w.object = latest
		}
	}
	return err
}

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
	err = retry(ctx, patience, func(ctx context.Context) (err error) {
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
	return latest, err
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
	return retry(ctx, patience, func(ctx context.Context) error {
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

// remove deletes the hold, unless it has changed since it was read.
func (c *Client) remove(ctx context.Context, h *replicaHold, dryRun scaling.DryRun) error {
	unchanged := &metav1.Preconditions{UID: &h.UID, ResourceVersion: &h.ResourceVersion}
	return ignoreNotFound(c.holdsIn(h.Namespace).Delete(ctx, h.Name, metav1.DeleteOptions{Preconditions: unchanged, DryRun: dryRun.Option()}))
}
