package scaling

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// Ownership says where an object keeps its replica count, and which field managers own it.
type Ownership struct {
	// Object is the version of the workload that the other fields describe.
	Object *unstructured.Unstructured
	// Path leads to the replica count, such as spec, replicas.
	Path []string
	// Unit leads to the field that a writer of the replica count owns. That is the count itself, unless the
	// count lies inside an atomic struct, which is owned as a whole.
	Unit []string
	// Replicas is the replica count, or [Unknown] if it is unset.
	Replicas int32
	// Tracked is false if the object has no managedFields. Somebody may then have set the count although
	// Owners is empty.
	Tracked bool
	Owners  []Owner
}

// Owner is a managedFields entry that owns the replica count.
type Owner = replicacount.Owner

// Ownership reads the workload and says who owns its replica count. It needs permission to get the workload.
//
// For a custom resource it takes the path of the count from the CRD. A caller who may not read the CRD gets the
// one field of the spec that holds the same number as the scale subresource. If there is no such field, or
// several, the error is an [UnknownPathError].
func (w *Workload) Ownership(ctx context.Context) (Ownership, error) {
	return w.ownership(ctx, func(e *endpoint) (*Ownership, error) { return e.readOwnership(ctx) })
}

// OwnershipOf is like [Workload.Ownership] for an object that the caller has already, such as an item of a list.
// It reads the workload again only if object is at another API version, or too old to compare with the Scale.
func (w *Workload) OwnershipOf(ctx context.Context, object *unstructured.Unstructured) (Ownership, error) {
	return w.ownership(ctx, func(e *endpoint) (*Ownership, error) {
		if object.GroupVersionKind() == e.kind.groupVersionKind() {
			if ownership, err := e.ownershipOf(ctx, object); !errors.Is(err, errObjectChanged) {
				return ownership, err
			}
		}
		return e.readOwnership(ctx)
	})
}

func (w *Workload) ownership(ctx context.Context, get func(*endpoint) (*Ownership, error)) (Ownership, error) {
	ownership, err := read(ctx, w, get)
	if unknown, ok := errors.AsType[*UnknownPathError](err); ok {
		return Ownership{}, unknown
	}
	if err != nil {
		return Ownership{}, w.wrap(err)
	}
	return *ownership, nil
}

func (e *endpoint) readOwnership(ctx context.Context) (*Ownership, error) {
	object, err := e.getObject(ctx)
	if err != nil {
		return nil, err
	}
	if e.kind.custom() && e.kind.replicasPath() != nil {
		// The Scale serves only to check the cached path, so the caller need not be allowed to read it.
		scale, err := e.getScale(ctx)
		if isCountUnset(err) {
			e.invalidate()
		} else if err == nil && scale.ResourceVersion == object.GetResourceVersion() {
			e.checkReplicasPath(object, scale)
		}
	}
	return e.ownershipOf(ctx, object)
}

func (e *endpoint) ownershipOf(ctx context.Context, object *unstructured.Unstructured) (*Ownership, error) {
	path := e.kind.replicasPath()
	if path == nil {
		var err error
		if path, err = e.findReplicasPath(ctx, object); err != nil {
			return nil, err
		}
	}
	field, entries := e.kind.field(path), object.GetManagedFields()
	owners, err := field.Owners(entries)
	if err != nil {
		return nil, err
	}
	ownership := &Ownership{
		Object:   object,
		Path:     path,
		Unit:     field.Unit,
		Replicas: integer(object, path...),
		Tracked:  len(entries) > 0,
		Owners:   owners,
	}
	// If the CRD has moved the replica count, the cached path may be unset, or a scale entry may own another field.
	moved := ownership.Replicas == Unknown || slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "scale" && !slices.ContainsFunc(owners, func(o replicacount.Owner) bool { return o.Entry == entry })
	})
	if moved && e.kind.definition != nil {
		e.invalidate()
	}
	return ownership, nil
}

// scaleEntries returns the managedFields entries of writes to the scale subresource at the object's API version.
func scaleEntries(object *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "scale" || entry.APIVersion != object.GetAPIVersion()
	})
}
