package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// beforeFirstApply is the server's name for whoever wrote an object before it had
// managedFields.
const beforeFirstApply = "before-first-apply"

// isOwn reports whether the entry is the manager's, under any of its names and by
// either operation, on the side of the object that is being written.
func (w *write) isOwn(entry metav1.ManagedFieldsEntry) bool {
	return w.aliases.Has(entry.Manager) && entry.Subresource == w.subresource
}

// holdings returns the fields that the manager holds, and those that others do.
func (w *write) holdings(live *unstructured.Unstructured) (own, others *fieldpath.Set, err error) {
	own, others = fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range live.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		fields := fieldpath.NewSet()
		if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, nil, fmt.Errorf("decode the managedFields of %q: %w", entry.Manager, err)
		}
		if w.isOwn(entry) {
			own = own.Union(fields)
		} else {
			others = others.Union(fields)
		}
	}
	return own, others, nil
}

// record makes managedFields say what an apply of the plan would have left there.
//
// For any other write the server records what changed, not what was declared. The
// manager would hold defaults, would not share a field that had the right value
// already, and could not let go of a shared one. Later writes, its own and
// others', would then remove other fields than they do after an apply.
func (w *write) record(ctx context.Context, stored *unstructured.Unstructured, p *plan) (*unstructured.Unstructured, error) {
	recorded, _, err := w.holdings(stored)
	if err != nil || recorded.Equals(p.fields) {
		return stored, err
	}
	// A correction, unlike a whole set, stays right if others write in between.
	extra, missing := recorded.Difference(p.fields), p.fields.Difference(recorded)
	w.guarded = false
	corrected, err := w.retry(ctx, stored, func(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		own, _, err := w.holdings(live)
		if err != nil {
			return nil, err
		}
		next, err := w.withHoldings(live, own.Difference(extra).Union(missing), p.inherited)
		if err != nil {
			return nil, err
		}
		return w.replace(ctx, live, next, "")
	})
	switch {
	case errors.Is(err, ErrDeleted), errors.Is(err, ErrReplaced):
		// The write may have removed the last finalizer.
		return stored, nil
	case apierrors.IsForbidden(err) && len(stored.GetManagedFields()) > 0:
		// ModeUpdate must keep working for a controller that may write only status.
		// The server's record is close enough for that, provided that it keeps one.
		klog.FromContext(ctx).V(2).Info("Keeping the server's record of field ownership", "object", klog.KObj(stored), "manager", w.name, "err", err)
		return stored, nil
	case err != nil:
		return nil, fmt.Errorf("the object was written, but its managedFields were not corrected, so fields that are dropped later may stay: %w", err)
	}
	return corrected, nil
}

// withHoldings returns a copy of live in which the manager holds exactly own.
func (w *write) withHoldings(live *unstructured.Unstructured, own, inherited *fieldpath.Set) (*unstructured.Unstructured, error) {
	operation := metav1.ManagedFieldsOperationUpdate
	if w.mode == ModeApply {
		operation = metav1.ManagedFieldsOperationApply
	}
	entries := live.GetManagedFields()
	var err error
	if len(entries) == 0 && inherited != nil {
		if entries, err = w.appendEntry(entries, beforeFirstApply, metav1.ManagedFieldsOperationUpdate, inherited); err != nil {
			return nil, err
		}
	}
	if entries, err = w.appendEntry(slices.DeleteFunc(entries, w.isOwn), w.name, operation, own); err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		// One empty entry is how the API spells "none".
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	next := live.DeepCopy()
	next.SetManagedFields(entries)
	return next, nil
}

func (w *write) appendEntry(entries []metav1.ManagedFieldsEntry, manager string, operation metav1.ManagedFieldsOperationType, fields *fieldpath.Set) ([]metav1.ManagedFieldsEntry, error) {
	if fields.Empty() {
		return entries, nil
	}
	encoded, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	return append(entries, metav1.ManagedFieldsEntry{
		Manager:     manager,
		Operation:   operation,
		Subresource: w.subresource,
		APIVersion:  w.kind.GroupVersion().String(),
		Time:        new(metav1.Now()),
		FieldsType:  "FieldsV1",
		FieldsV1:    metav1.NewFieldsV1(string(encoded)),
	}), nil
}
