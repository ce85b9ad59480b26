package overrides

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/internal/server/writetap"
)

// outcome is what a write did to the replica count. A write has the first of these that is true of it.
type outcome string

const (
	// overridden means that the write changed a count that a field manager owned through /scale.
	overridden outcome = "overridden"
	// blocked means that an apply got a conflict on the count.
	blocked outcome = "blocked"
	// reset means that the count fell to its default because the write left it out.
	reset outcome = "reset"
	// unowned means that the write changed a count that nobody owned.
	unowned outcome = "unowned"
)

// finding is a write that is worth a report.
type finding struct {
	writetap.Change
	outcome outcome
	// before is the workload as the write found it.
	before *ownership
}

// judgeChange returns the finding on a write that turned live into next, or nil if there is nothing to report.
func (r *request) judgeChange(ctx context.Context, live, next runtime.Object) (*finding, error) {
	count := r.changing.count
	changed := writetap.ChangeOf(count, live, next)
	if changed == nil {
		return nil, nil // Admission has put the count back.
	}
	before, err := r.ownershipOf(ctx, count, live)
	if err != nil || before.isControlledBy(r.write.Manager()) {
		return nil, err
	}

	if len(before.scalers()) > 0 {
		return &finding{*changed, overridden, before}, nil
	}
	switch omitted, err := r.write.Omits(count.Path()); {
	case err != nil:
		return nil, err
	case omitted && changed.From != nil:
		return &finding{*changed, reset, before}, nil
	case len(before.owners) == 0:
		return &finding{*changed, unowned, before}, nil
	}
	return nil, nil
}

// judgeRefusal returns the finding on a write to live that failed, or nil unless it conflicted on the count.
func (r *request) judgeRefusal(ctx context.Context, live runtime.Object, refusal error) (*finding, error) {
	var status apierrors.APIStatus
	if !errors.As(refusal, &status) || !apierrors.HasStatusCause(refusal, metav1.CauseTypeFieldManagerConflict) {
		return nil, nil
	}
	count, err := r.kinds.CountOf(ctx, r.write.Resource)
	if count == nil {
		return nil, err
	}
	before, err := r.ownershipOf(ctx, count, live)
	if err != nil || !slices.ContainsFunc(status.Status().Details.Causes, before.isAboutTheCount) {
		return nil, err
	}

	applied, err := r.write.Sent()
	if err != nil {
		return nil, err
	}
	from, fromErr := count.Get(live)
	to, toErr := scalefieldmanager.NewUnstructuredCount(count.Path()...).Get(applied)
	if err := errors.Join(fromErr, toErr); err != nil || ptr.Equal(from, to) {
		// With the same count, the conflict is about another field of an atomic struct.
		return nil, err
	}
	return &finding{writetap.Change{From: from, To: to}, blocked, before}, nil
}
