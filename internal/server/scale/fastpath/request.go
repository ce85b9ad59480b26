package fastpath

import (
	"bytes"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
)

// maxUpdateManagers is the number of Update entries beyond which a FieldManager merges the oldest.
const maxUpdateManagers = 10

// errNeedsWholeParent ends an attempt on a light parent that turns out to need the real one. No client sees it.
var errNeedsWholeParent = errors.New("the write needs the whole parent")

// request is the fast path's state for one request. It is that request's Tracker.
type request struct {
	*fastPath
	// light is the parent that the current attempt works on. It is empty if the attempt has the real one.
	light lightParent
}

var _ scalefieldmanager.Tracker = &request{}

// run performs one attempt, on a light parent if it can. It calls attempt a second time if the first
// turns out to need the real parent, which it does before admission has been asked.
func (r *request) run(live runtime.Object, attempt func(live runtime.Object) (runtime.Object, error)) (runtime.Object, error) {
	if r.light = r.lighten(live); r.light.object == nil {
		return attempt(live)
	}
	next, err := attempt(r.light.object)
	if err == nil {
		r.light.restore(next)
	}
	r.light = lightParent{}
	if errors.Is(err, errNeedsWholeParent) {
		return attempt(live)
	}
	return next, err
}

// lighten returns an empty result if the attempt needs every field set of live.
func (r *request) lighten(live runtime.Object) lightParent {
	if replicas, _ := r.whole.Count.Get(live); replicas == nil {
		// Setting the count may add the structs around it, which any entry may own.
		return lightParent{}
	}
	light := r.scanner.lighten(live, r.hasSamePath)

	updaters, placeholders := 0, 0
	for _, entry := range entriesOf(light.object) {
		if entry.Operation == metav1.ManagedFieldsOperationUpdate {
			updaters++
		}
		if bytes.Contains(entry.FieldsV1.GetRawBytes(), placeholderMark) {
			placeholders++
		}
	}
	// One more updater than the limit has the oldest field sets merged. And a real field set that looks
	// like a placeholder must not be taken for one.
	if updaters >= maxUpdateManagers || placeholders != light.placeholders() {
		return lightParent{}
	}
	return light
}

// hasSamePath reports whether the entries of an API version own the replica count at the path that the scanner looks for.
func (r *request) hasSamePath(apiVersion string) bool {
	if r.whole.OwnedFieldAt == nil {
		return true
	}
	field := r.whole.OwnedFieldAt(apiVersion)
	return field == nil || slices.Equal(field, r.whole.OwnedField())
}

// SetCount implements scalefieldmanager.Tracker.
func (r *request) SetCount(obj runtime.Object, replicas int32) error {
	return r.whole.SetCount(obj, replicas)
}

// TrackUpdate implements scalefieldmanager.Tracker. Every update can be projected.
func (r *request) TrackUpdate(live, next runtime.Object, manager string) error {
	entries := entriesOf(live)
	if len(entries) == 0 {
		return nil
	}
	before, after, err := r.projectUpdate(live, next)
	if err != nil {
		return err
	}
	before.ManagedFields = entries
	err = r.projected.TrackUpdate(before, after, manager)
	setEntries(next, after.ManagedFields)
	return err
}

// TrackApply implements scalefieldmanager.Tracker.
func (r *request) TrackApply(next runtime.Object, applied scalefieldmanager.AppliedCount, manager string, force bool) error {
	entries := entriesOf(next)
	if !r.canProjectApply(next, entries, applied, manager) {
		if r.light.object != nil {
			return errNeedsWholeParent
		}
		return r.whole.TrackApply(next, applied, manager, force)
	}

	projected, err := r.project(next, r.whole.Count.Path())
	if err != nil {
		return err
	}
	projected.ManagedFields = entries
	if err := r.projected.TrackApply(projected, applied, manager, force); err != nil {
		return err
	}
	setEntries(next, projected.ManagedFields)
	return r.whole.Count.Set(next, *applied.Replicas)
}

func (r *request) canProjectApply(live runtime.Object, entries []metav1.ManagedFieldsEntry, applied scalefieldmanager.AppliedCount, manager string) bool {
	replicas, _ := r.whole.Count.Get(live)
	switch {
	case len(entries) == 0:
		// The first apply records an owner for every field of the object.
		return false
	case replicas == nil || len(r.whole.OwnedField()) < len(r.whole.Count.Path()):
		// The apply sets more than the count: the structs around it, or an atomic struct as a whole.
		return false
	case manager == "kubectl" && metadataOf(live).GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "":
		// kubectl's conflicts are settled by comparing this annotation with the whole object.
		return false
	}
	// What an apply gives up is pruned and defaulted, which depends on the rest of the object.
	return applied.Replicas != nil && !slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == scalefieldmanager.Subresource && !r.scanner.holdsOnlyCount(entry.FieldsV1.GetRawBytes())
	})
}
