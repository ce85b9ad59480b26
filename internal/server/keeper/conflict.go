package keeper

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// conflicts takes an apply that conflicts on the replica count as far as admission, where it can be judged.
//
// It repeats the attempt on a copy of the live object that has no owners, so that nothing conflicts. The result
// of that only shows what the apply asks for, and is never stored: the keeper's admission plugin is the next to
// run. That puts the owners back, and either returns the conflict or has the apply served anew.
type conflicts struct{}

var _ stock.Attempts = conflicts{}

// hiddenOwners are the real managedFields of the object that an attempt works on.
type hiddenOwners struct {
	entries []metav1.ManagedFieldsEntry
	// conflict is what the apply got with those entries. It is nil for a dry run, which has only one attempt.
	conflict error
}

// Around implements stock.Attempts.
func (conflicts) Around(ctx context.Context, attempt storage.UpdateFunc) storage.UpdateFunc {
	r := requestFrom(ctx)
	if r == nil || r.subresource != "" || !r.isApply() {
		return attempt
	}
	return func(live runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
		r.finding.Store(nil)
		next, ttl, conflict := attempt(live, meta)
		if !apierrors.HasStatusCause(conflict, metav1.CauseTypeFieldManagerConflict) || !r.asksForAnotherCount(ctx, live) {
			return next, ttl, conflict
		}
		live = live.DeepCopyObject()
		r.hideOwners(live, conflict)
		next, ttl, err := attempt(live, meta)
		if r.revealOwners(live) != nil {
			// The attempt has failed before admission. The conflict came first.
			return nil, nil, conflict
		}
		return next, ttl, err
	}
}

// BeforeDryRun implements stock.Attempts. A dry run is not reported, so it matters only if the count may be kept.
func (conflicts) BeforeDryRun(ctx context.Context, live runtime.Object) {
	r := requestFrom(ctx)
	if r != nil && r.Guard && r.subresource == "" && r.isApply() && r.isDryRun() && !r.isForced() && r.asksForAnotherCount(ctx, live) {
		r.hideOwners(live, nil)
	}
}

// asksForAnotherCount reports whether an apply writes the count, or the atomic struct around it, and differs
// from live in the count. An apply that cannot be read is left to the handler.
func (r *request) asksForAnotherCount(ctx context.Context, live runtime.Object) bool {
	kind, _ := r.kinds.find(ctx, r.resource)
	if kind == nil || metadataOf(live).GetUID() == "" {
		return false
	}
	sent, err := r.body.object()
	if err != nil {
		return false
	}
	_, writes, _ := unstructured.NestedFieldNoCopy(sent.Object, kind.field.Unit...)
	from, fromErr := kind.count.Get(live)
	to, toErr := scalefieldmanager.NewUnstructuredCount(kind.field.Path...).Get(sent)
	return writes && fromErr == nil && toErr == nil && !ptr.Equal(from, to)
}

// hideOwners mutates live.
func (r *request) hideOwners(live runtime.Object, conflict error) {
	metadata := metadataOf(live)
	r.hidden = &hiddenOwners{entries: metadata.GetManagedFields(), conflict: conflict}
	metadata.SetManagedFields(r.noOwners())
}

// noOwners returns one entry that owns nothing. With no entry at all, the FieldManager would take the object to be
// untracked, and give every field to a manager of its own.
func (r *request) noOwners() []metav1.ManagedFieldsEntry {
	return []metav1.ManagedFieldsEntry{{
		Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: r.resource.GroupVersion().String(),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1("{}"),
	}}
}

// revealOwners undoes hideOwners. It returns nil if the owners were not hidden.
func (r *request) revealOwners(live runtime.Object) *hiddenOwners {
	hidden := r.hidden
	if hidden != nil {
		r.hidden = nil
		metadataOf(live).SetManagedFields(hidden.entries)
	}
	return hidden
}

// conflictsWith reports whether an error is a conflict on the field of one of the owners.
func conflictsWith(err error, owners []replicacount.Owner) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return false
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return slices.ContainsFunc(owners, func(o replicacount.Owner) bool { return cause.Field == "."+strings.Join(o.Path, ".") })
	})
}
