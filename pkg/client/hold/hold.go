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

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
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
	// MinReplicas and MaxReplicas bound the count instead. Within them, scalers and deploys work as ever.
	MinReplicas, MaxReplicas *int32
	// Until is the moment at which the hold ends by itself. On a stock server that needs the [Controller]. By default a
	// new hold has no end, and one that is changed keeps its own.
	Until time.Time
	// Except is what a hold on a namespace leaves out, besides what it does already.
	Except []Exception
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
	case o.Replicas != nil && o.bounded():
		return errors.New("a hold has either a count or bounds, but not both")
	case ledger.Between(o.MinReplicas, o.MaxReplicas).Min > ledger.Between(o.MinReplicas, o.MaxReplicas).Max:
		return fmt.Errorf("the minimum %d is above the maximum %d", ptr.Deref(o.MinReplicas, 0), *o.MaxReplicas)
	}
	return cmp.Or(validateCount(o.Replicas), validateCount(o.MinReplicas), validateCount(o.MaxReplicas))
}

func (o Options) bounded() bool {
	return o.MinReplicas != nil || o.MaxReplicas != nil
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
	// Others are the other holds that the workload has now, by precedence.
	Others []Hold
	// Change is the change of the workload's replica count, which [scaling.Workload.Wait] can follow. It is
	// nil if Resume found no workload.
	Change *scaling.Change
	// Unset is true if the count is unset now, as it was before the hold. Change.To is then 0.
	Unset bool
	// Asked is the count that the last deploy during the hold asked for, if Resume has lifted the last hold.
	Asked *int32
	// Before describes the workload as it was found, if Change is set and it is no CronJob.
	Before scaling.Ownership
}

// setChange records that a workload, as it was found, now has a count.
func (r *Result) setChange(w *workload, replicas *int32) {
	r.Change = &scaling.Change{From: ptr.Deref(w.count(), 0), To: ptr.Deref(replicas, 0), UID: w.object.GetUID()}
	r.Unset = replicas == nil
}

// Hold pins the workload's replica count, or changes a hold, and returns once the hold is in force and the workload
// has the count that its holds allow. A hold that cannot act is taken back, with a [CannotActError].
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
	result, err := c.hold(ctx, workloadOf(w.Ref()), viewOf(w, before), opts)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	result.Before = before
	return result, nil
}

// HoldRef is like [Client.Hold] for what is no [scaling.Workload]: one of the [CronJobs], or a whole [Namespace].
//
// A hold on a namespace also covers the workloads that are created later, and CronJobs if it is at 0. It covers
// the resources that the caller may patch and scale, which must include Deployments. Its [Result] has no change.
func (c *Client) HoldRef(ctx context.Context, ref scaling.Ref, opts Options) (Result, error) {
	if err := cmp.Or(opts.Validate(), c.RequireInstalled(ctx)); err != nil {
		return Result{}, err
	}
	name := workloadOf(ref)
	if isWholeNamespace(name) {
		opts.Bulk = true
		result, err := c.hold(ctx, name, nil, opts)
		if err == nil && opts.DryRun == scaling.DryRunNone {
			err = retry(ctx, 2*briefPatience, func(ctx context.Context) error { return c.checkCreation(ctx, name.Namespace, *result.Hold) })
		}
		return result, err
	}
	if name.Resource == ledger.CronJobs {
		if opts.bounded() || ptr.Deref(opts.Replicas, 0) != 0 {
			return Result{}, errors.New("a CronJob can only be held at 0, which suspends it")
		}
		opts.Replicas = new(int32(0))
	}
	w, err := c.view(ctx, ref)
	if err != nil {
		return Result{}, err
	}
	return c.hold(ctx, name, w, opts)
}

// hold takes the workload as it is now, or nil for a whole namespace.
func (c *Client) hold(ctx context.Context, name ledger.Workload, w *workload, opts Options) (Result, error) {
	self, err := c.whoAmI(ctx)
	switch {
	case err != nil:
		return Result{}, err
	case w != nil && len(opts.Except) > 0:
		return Result{}, errors.New("only a hold on a whole namespace can have exceptions")
	case !opts.Until.IsZero() && !opts.Until.After(time.Now()):
		return Result{}, fmt.Errorf("the end of the hold, %s, has passed", opts.Until.Format(time.RFC3339))
	}
	var others []*replicaHold
	var old, h *replicaHold
	var taken []string
	err = retry(ctx, patience, func(ctx context.Context) error {
		holds, err := c.holdsOn(ctx, name)
		if err != nil {
			return err
		}
		old = holdToChange(slices.DeleteFunc(slices.Clone(holds), func(h *replicaHold) bool { return h.workload() != name }), self.name, opts)
		others = slices.DeleteFunc(holds, func(other *replicaHold) bool { return other == old })
		if h, err = nextHold(name, w, old, self.name, opts, taken); err != nil {
			return err
		}
		if err := contradiction(h, append(slices.Clone(others), h)); err != nil {
			return err
		}
		if err := c.checkAhead(ctx, w, h, opts.DryRun); err != nil || opts.DryRun == scaling.DryRunClient {
			return err
		}
		tried := h.Name
		if h, err = c.write(ctx, h, opts.DryRun); apierrors.IsAlreadyExists(err) && opts.Name == "" {
			taken = append(taken, tried)
			return notYet("the name of its hold is taken")
		}
		return err
	})
	if err == nil && opts.DryRun == scaling.DryRunNone {
		h, err = c.awaitOrUndo(ctx, old, h)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Hold: h.describe(), Others: describeAll(others)}
	if w == nil {
		return result, nil
	}
	before, err := w.before(nil)
	if err != nil {
		return Result{}, err
	}
	if opts.DryRun != scaling.DryRunNone && h.limit().Exact {
		result.Hold.PreviousReplicas = cmp.Or(result.Hold.PreviousReplicas, before.Replicas)
	}
	all := slices.SortedFunc(slices.Values(append(others, h)), byPrecedence)
	count := w.count()
	if w.leftAsHeld() && !all[0].limit().Exact {
		count = before.Replicas
	}
	result.setChange(w, combine(name, all).Limit.Nearest(count))
	return result, nil
}

// checkCreation tries whether a new Deployment would be held, because a namespace may have no workload to try. A
// refusal says nothing about that.
func (c *Client) checkCreation(ctx context.Context, namespace string, h Hold) error {
	ref := scaling.Ref{Resource: builtInKinds[0].resource, Namespace: namespace, Name: probe}
	if !h.Covers(ref) || !h.Until.IsZero() && time.Until(h.Until) <= 0 {
		return nil
	}
	labels := map[string]string{"app": probe}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: probe}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: probe, Image: probe}}}},
	}}
	created, err := c.typed.AppsV1().Deployments(namespace).Create(ctx, deployment, metav1.CreateOptions{FieldManager: probe, DryRun: []string{metav1.DryRunAll}})
	switch {
	case isRefusal(err) || apierrors.IsAlreadyExists(err):
		return nil
	case err == nil && created.Annotations[ledger.HeldAnnotation] == "":
		return notYet("its hold is stored, but the server does not enforce it" + repairHint)
	}
	return err
}

// holdToChange returns the hold that has the purpose of the options, or nil.
func holdToChange(holds []*replicaHold, user string, opts Options) *replicaHold {
	matching := func(matches func(Hold) bool) []*replicaHold {
		return slices.DeleteFunc(slices.Clone(holds), func(h *replicaHold) bool { return !matches(*h.describe()) })
	}
	// A count does not replace bounds, nor bounds a count, unless the name or the reason says that it is the same hold.
	alike := func(h Hold) bool {
		return opts.Reason != "" || opts.Replicas == nil && !opts.bounded() || h.Bounded() == opts.bounded()
	}
	found := matching(func(h Hold) bool {
		if opts.Name != "" {
			return h.Name == opts.Name
		}
		return h.HeldBy == user && h.purpose() == Hold{Reason: opts.Reason, Bulk: opts.Bulk}.purpose() && alike(h)
	})
	if len(found) == 0 && opts.Name == "" && opts.Reason == "" && !opts.Bulk {
		if own := matching(func(h Hold) bool { return h.HeldBy == user && !h.Bulk && alike(h) }); len(own) == 1 {
			found = own
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// nextHold returns old, which may be nil, as the options change it. taken are the names that have been tried.
func nextHold(name ledger.Workload, w *workload, old *replicaHold, user string, opts Options, taken []string) (*replicaHold, error) {
	h := newHold(name, "")
	if len(taken) > 0 {
		h = newHold(name, fmt.Sprint(user, opts.Reason, len(taken)))
	}
	h.Name = cmp.Or(opts.Name, h.Name)
	if opts.Bulk {
		h.Annotations = map[string]string{bulkAnnotation: "true"}
	}
	if old != nil {
		*h = *old
	}
	spec := &h.Spec
	switch {
	case opts.Replicas != nil:
		spec.Replicas, spec.MinReplicas, spec.MaxReplicas = opts.Replicas, nil, nil
	case opts.bounded():
		spec.Replicas, spec.MinReplicas, spec.MaxReplicas = nil, cmp.Or(opts.MinReplicas, spec.MinReplicas), cmp.Or(opts.MaxReplicas, spec.MaxReplicas)
	case old != nil:
	case w == nil:
		return nil, errors.New("a hold on a whole namespace needs a count or bounds")
	case w.count() == nil:
		return nil, errors.New("its replica count is unset, so name the count to hold it at")
	default:
		spec.Replicas = w.count()
	}
	if !opts.Until.IsZero() {
		spec.Until = &metav1.Time{Time: opts.Until}
	}
	h.except(opts.Except...)
	spec.Reason, spec.HeldBy = cmp.Or(opts.Reason, spec.Reason), user
	spec.DeleteVolumeClaims = spec.DeleteVolumeClaims || opts.DeleteVolumeClaims
	return h, nil
}

// except adds exceptions to a hold on a namespace, and leaves any copy of that hold as it is.
func (h *replicaHold) except(exceptions ...Exception) {
	for _, e := range exceptions {
		if !slices.Contains(h.Spec.AllWorkloads.Except, e) {
			h.Spec.AllWorkloads = &allWorkloads{Except: append(slices.Clone(h.Spec.AllWorkloads.Except), e)}
		}
	}
}

// checkAhead makes the reconciler's checks, as far as the caller can, so that a dry run has them too.
func (c *Client) checkAhead(ctx context.Context, w *workload, h *replicaHold, dryRun scaling.DryRun) error {
	if w == nil {
		return nil
	}
	nearest := h.limit().Nearest(w.count())
	if err := w.checkVolumeClaims(h); err != nil || dryRun != scaling.DryRunServer || nearest == nil {
		return err
	}
	err := w.tryCount(ctx, *nearest)
	if apierrors.IsConflict(err) {
		if latest, err := w.client.Get(ctx, w.Name, metav1.GetOptions{}); err == nil {
			w.object = latest
		}
	}
	return err
}

// remove deletes the hold, unless it has changed since it was read.
func (c *Client) remove(ctx context.Context, h *replicaHold, dryRun scaling.DryRun) error {
	unchanged := &metav1.Preconditions{UID: &h.UID, ResourceVersion: &h.ResourceVersion}
	return ignoreNotFound(c.holdsIn(h.Namespace).Delete(ctx, h.Name, metav1.DeleteOptions{Preconditions: unchanged, DryRun: dryRun.Option()}))
}
