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

	"github.com/truescale/truescale/pkg/client/internal/managed"
)

// beforeFirstApply is the field manager to which the server gives the fields that an object had before
// it had managedFields.
const beforeFirstApply = "before-first-apply"

// isOwn reports whether a managedFields entry is the manager's, under any of its names and with either
// operation, and is for the subresource that is being written.
func (w *write) isOwn(entry metav1.ManagedFieldsEntry) bool {
	return w.aliases.Has(entry.Manager) && entry.Subresource == w.subresource
}

// owned returns the fields that the manager owns, and the fields that other field managers own.
func (w *write) owned(live *unstructured.Unstructured) (own, others *fieldpath.Set, err error) {
	own, others = fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range live.GetManagedFields() {
		fields, err := managed.Fields(entry)
		if err != nil {
			return nil, nil, err
		}
		if w.isOwn(entry) {
			own = own.Union(fields)
		} else {
			others = others.Union(fields)
		}
	}
	return own, others, nil
}

// record corrects the manager's managedFields entry, so that it lists what an apply of the plan would
// have left there.
//
// For a write that is not an apply, the server records the fields that changed, and not the fields
// that were declared. The manager would then own defaulted fields, would not share a field that had
// the right value already, and could not give up a shared field. Later writes, by it or by others,
// would remove different fields in the two modes.
func (w *write) record(ctx context.Context, stored *unstructured.Unstructured, p *plan) (*unstructured.Unstructured, error) {
	recorded, _, err := w.owned(stored)
	if err != nil || recorded.Equals(p.fields) && !w.needsMigration(stored) {
		return stored, err
	}
	// The correction is kept as a difference. That stays right if others write before it is stored,
	// which a complete set of fields would not.
	extra, missing := recorded.Difference(p.fields), p.fields.Difference(recorded)
	w.guarded = false
	corrected, err := w.retry(ctx, stored, func(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		own, _, err := w.owned(live)
		if err != nil {
			return nil, err
		}
		next, err := w.withOwned(live, own.Difference(extra).Union(missing), p.inherited)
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
		// The server's own entry is close enough for that, provided that the object has managedFields.
		klog.FromContext(ctx).V(2).Info("Keeping the server's record of field ownership", "object", klog.KObj(stored), "manager", w.name, "err", err)
		return stored, nil
	case err != nil:
		return nil, fmt.Errorf("the object was written, but its managedFields were not corrected, so fields that are dropped later may stay: %w", err)
	}
	return corrected, nil
}

// withOwned returns a copy of live in which the manager owns exactly the fields in own.
func (w *write) withOwned(live *unstructured.Unstructured, own, inherited *fieldpath.Set) (*unstructured.Unstructured, error) {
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
		// An empty list would leave managedFields unchanged. One empty entry clears them.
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
	encoded, err := managed.Encode(fields)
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
		FieldsV1:    encoded,
	}), nil
}
