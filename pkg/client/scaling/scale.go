package scaling

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// maxAttempts ends the retries of a caller that has no deadline, after about 40 seconds.
const maxAttempts = 60

// Preconditions must all hold at the moment of the write. A zero field is not checked.
type Preconditions struct {
	// Replicas is the count that the spec must have. An unset count is 0.
	Replicas        *int32
	UID             types.UID
	ResourceVersion string
}

// DryRun says how much of a write is carried out.
type DryRun int

const (
	// DryRunNone stores the change.
	DryRunNone DryRun = iota
	// DryRunClient reads the count and checks the preconditions, and sends no write.
	DryRunClient
	// DryRunServer also has the server authorize, admit and validate the write, which it does not store.
	DryRunServer
)

// Option returns the value for the DryRun field of a request's options.
func (d DryRun) Option() []string {
	if d == DryRunNone {
		return nil
	}
	return []string{metav1.DryRunAll}
}

// ScaleOptions configure [Workload.Scale]. The zero value writes unconditionally.
type ScaleOptions struct {
	Preconditions Preconditions
	// FieldManager becomes the owner of the count. It defaults to the start of the user agent.
	FieldManager string
	DryRun       DryRun
}

// Change is a count that was written, and is what [Workload.Wait] follows. To wait for somebody else's
// write, fill in To.
type Change struct {
	// From is the count before the write. It equals To if there was nothing to change.
	From, To int32
	// UID is that of the object that was written. If it is empty, Wait takes the first that it sees.
	UID types.UID

	// counted records that the status was seen to count pods, so that a later 0 is a real one.
	counted bool
}

// Scale sets the count, if the spec has another, whatever the status says. It needs get on /scale, and
// update or patch. It retries conflicts, and the 403 of an admission plugin that is still starting. Any
// other refusal is returned at once.
func (w *Workload) Scale(ctx context.Context, replicas int32, opts ScaleOptions) (Change, error) {
	if replicas < 0 {
		return Change{}, fmt.Errorf("%s: the count must be 0 or more, not %d", w, replicas)
	}
	writer := &scaleWriter{Workload: w, opts: opts, replicas: replicas}
	delay := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: maxAttempts, Cap: 500 * time.Millisecond}.DelayFunc()
	for attempt := 1; ; attempt++ {
		change, err := writer.try(ctx)
		if attempt == maxAttempts || (!apierrors.IsConflict(err) && !isAdmissionNotReady(err)) {
			return change, err
		}
		if !sleep(ctx, delay()) {
			return Change{}, fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

// scaleWriter is the state of one call of Scale.
type scaleWriter struct {
	*Workload
	opts     ScaleOptions
	replicas int32
	// usePatch is set once update has turned out to be beyond the caller's rights.
	usePatch bool
}

// try reads, checks and writes once.
func (s *scaleWriter) try(ctx context.Context) (Change, error) {
	current, err := s.getScale(ctx)
	if err != nil {
		return Change{}, s.wrap(err)
	}
	if err := s.check(current); err != nil {
		return Change{}, err
	}
	change := Change{From: current.Spec.Replicas, To: s.replicas, UID: current.UID, counted: current.Status.Replicas > 0}
	// A custom resource's 0 may stand for an unset count, which its controller can take for any number.
	maybeUnset := s.kind.custom() && change.From == 0
	if s.opts.DryRun == DryRunClient || (change.From == change.To && !maybeUnset) {
		return change, nil
	}
	stored, err := s.write(ctx, current)
	if err != nil {
		return Change{}, s.wrap(err)
	}
	if stored.Spec.Replicas != s.replicas {
		return Change{}, &SupersededError{Workload: s.String(), Wanted: s.replicas, Actual: stored.Spec.Replicas, OnWrite: true}
	}
	change.UID = stored.UID
	return change, nil
}

func (s *scaleWriter) check(current *autoscalingv1.Scale) error {
	want := s.opts.Preconditions
	failed := func(field, expected, actual string) error {
		return &PreconditionError{Workload: s.String(), Field: field, Expected: expected, Actual: actual}
	}
	switch {
	case current.ResourceVersion == "" && want != Preconditions{}:
		return fmt.Errorf("%s: its count is unset, so this server shows no /scale to check the preconditions against; "+
			"drop them, or get the right to read %s", s, s.kind.resource.GroupResource())
	case want.UID != "" && want.UID != current.UID:
		return failed("uid", string(want.UID), string(current.UID))
	case want.ResourceVersion != "" && want.ResourceVersion != current.ResourceVersion:
		return failed("resourceVersion", want.ResourceVersion, current.ResourceVersion)
	case want.Replicas != nil && *want.Replicas != current.Spec.Replicas:
		return failed("replicas", fmt.Sprint(*want.Replicas), fmt.Sprint(current.Spec.Replicas))
	}
	return nil
}

func (s *scaleWriter) write(ctx context.Context, current *autoscalingv1.Scale) (*autoscalingv1.Scale, error) {
	// The resourceVersion makes the check of the preconditions atomic, also where stock ignores the UID in
	// a patch. Without preconditions it would only lose races against the controller's status updates.
	next := current.DeepCopy()
	next.Spec.Replicas = s.replicas
	if s.opts.Preconditions == (Preconditions{}) {
		next.ResourceVersion = ""
	}
	manager, dryRun := s.opts.FieldManager, s.opts.DryRun.Option()
	if !s.usePatch {
		stored, err := s.scales.Update(ctx, s.kind.resource.GroupResource(), next, metav1.UpdateOptions{FieldManager: manager, DryRun: dryRun})
		if s.usePatch = lacksRight(err, "update"); !s.usePatch {
			return stored, err
		}
	}
	var patch scalePatch
	patch.Metadata.ResourceVersion, patch.Spec.Replicas = next.ResourceVersion, s.replicas
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return s.scales.Patch(ctx, s.kind.resource, s.ref.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager, DryRun: dryRun})
}

// scalePatch spells out a count of 0, which a marshalled Scale leaves out.
type scalePatch struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Replicas int32 `json:"replicas"`
	} `json:"spec"`
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
