package keeper

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// keep mutates next to be the result of the write as it would be had it not touched the count. The FieldManager
// computes that, so the owners, the conflicts on other fields and the timestamps are all as they would be, and a
// write that changes nothing else stores nothing.
func (a attempt) keep(found *finding, objects admission.ObjectInterfaces) error {
	live, putBack := a.setScalersAside(found)
	serve := a.updateWithoutCount
	if a.isApply() {
		serve = a.applyWithoutCount
	}
	if err := serve(found, live, objects); err != nil {
		return err
	}
	putBack(metadataOf(a.next))
	return nil
}

func (a attempt) applyWithoutCount(found *finding, live runtime.Object, objects admission.ObjectInterfaces) error {
	sent, err := a.body.object()
	if err != nil {
		return err
	}
	configuration := sent.DeepCopy()
	unstructured.RemoveNestedField(configuration.Object, found.field.Path...)
	// An atomic struct is replaced whole, so to leave its count alone is to apply the count that it has.
	if unit, _, _ := unstructured.NestedFieldNoCopy(configuration.Object, found.field.Unit...); unit != nil {
		if err := scalefieldmanager.NewUnstructuredCount(found.field.Path...).Set(configuration, *found.from); err != nil {
			return err
		}
	}
	if err := a.apply(stock.FieldManagerOf(objects), live, configuration); err != nil {
		return err
	}
	// If the applier was the last owner, the FieldManager has removed the count.
	return a.restoreCount(found, objects)
}

// apply replaces next with the result of applying a configuration to live.
func (a attempt) apply(fieldManager *managedfields.FieldManager, live runtime.Object, configuration *unstructured.Unstructured) error {
	result, err := fieldManager.Apply(live, configuration, a.manager(), a.isForced())
	if err != nil {
		return err
	}
	// Admission can only mutate the object that it is given.
	reflect.ValueOf(a.next).Elem().Set(reflect.ValueOf(result).Elem())
	return nil
}

func (a attempt) updateWithoutCount(found *finding, live runtime.Object, objects admission.ObjectInterfaces) error {
	if err := a.restoreCount(found, objects); err != nil {
		return err
	}
	next := metadataOf(a.next)
	if len(next.GetManagedFields()) == 0 {
		// The object is not tracked, or the write has cleared its entries, or it is too large for them.
		return nil
	}
	// The FieldManager then starts from the entries of live. Any that the client sent may be from before the scaler wrote.
	next.SetManagedFields(nil)
	result := stock.FieldManagerOf(objects).UpdateNoErrors(live, a.next, a.manager())
	next.SetManagedFields(metadataOf(result).GetManagedFields())
	return nil
}

// restoreCount may put back a struct around the count, which then needs its defaults.
func (a attempt) restoreCount(found *finding, objects admission.ObjectInterfaces) error {
	if err := found.count.Copy(a.next, a.live); err != nil {
		return err
	}
	objects.GetObjectDefaulter().Default(a.next)
	return nil
}

// setScalersAside is for a count inside an atomic struct. A scaler owns all of that struct, though it set only
// the count, so it would conflict with a change of the fields beside the count, or lose its claim to it. The
// result is live without the entries of scalers, and a function that puts them back where they were.
func (a attempt) setScalersAside(found *finding) (runtime.Object, func(next metav1.Object)) {
	if !found.field.Atomic() {
		return a.live, func(metav1.Object) {}
	}
	isScaler := func(entry metav1.ManagedFieldsEntry) bool {
		isWriters := entry.Manager == a.manager() && entry.Subresource == ""
		return !isWriters && slices.ContainsFunc(found.Owners, func(o replicacount.Owner) bool { return o.Scaler && reflect.DeepEqual(o.Entry, entry) })
	}
	entries := metadataOf(a.live).GetManagedFields()
	others := slices.DeleteFunc(slices.Clone(entries), isScaler)
	if len(others) == 0 && len(entries) > 0 {
		others = a.noOwners()
	}
	live := a.live.DeepCopyObject()
	metadataOf(live).SetManagedFields(others)

	return live, func(next metav1.Object) {
		result := next.GetManagedFields()
		if len(result) == 0 {
			return
		}
		for i, entry := range entries {
			if isScaler(entry) {
				result = slices.Insert(result, min(i, len(result)), entry)
			}
		}
		next.SetManagedFields(result)
	}
}
