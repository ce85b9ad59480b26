package scaling

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Ownership says where an object keeps its count, and which field managers own it.
type Ownership struct {
	// Object is the version of the workload that the other fields describe.
	Object *unstructured.Unstructured
	// Path leads to the count, such as spec, replicas.
	Path []string
	// Unit leads to what a writer of the count owns: the count, or an atomic struct around it.
	Unit []string
	// Replicas is the count, or [Unknown] if it is unset.
	Replicas int32
	// Tracked is false if the object has no managedFields. Its owners are then unknown, not absent.
	Tracked bool
	Owners  []Owner
}

// Owner is a managedFields entry that owns the count.
type Owner struct {
	Entry metav1.ManagedFieldsEntry
	// Path is the field through which it does: the Unit, as the entry's API version spells it.
	Path []string
}

// Ownership reads the workload and says who owns its count. It needs get on the workload. For a custom
// resource it takes the count's path from the CRD or, without the right to read that, from the one field
// of the spec that holds the same number as /scale; if there is none or several, see [Ref.ReplicasPath].
func (w *Workload) Ownership(ctx context.Context) (Ownership, error) {
	object, err := w.objects.Get(ctx, w.ref.Name, metav1.GetOptions{})
	if err != nil {
		return Ownership{}, w.wrap(err)
	}
	return w.OwnershipOf(ctx, object)
}

// OwnershipOf is like [Workload.Ownership] for an object that is in hand, such as one of a list. It reads
// the workload again only if object is at another API version, or too old to show the count's path.
func (w *Workload) OwnershipOf(ctx context.Context, object *unstructured.Unstructured) (Ownership, error) {
	if object.GroupVersionKind() != w.GroupVersionKind() {
		return w.Ownership(ctx)
	}
	ownership, err := w.ownershipOf(ctx, object)
	if errors.Is(err, errObjectChanged) {
		return w.Ownership(ctx)
	}
	return ownership, err
}

func (w *Workload) ownershipOf(ctx context.Context, object *unstructured.Unstructured) (Ownership, error) {
	entries := object.GetManagedFields()
	sets := make([]*fieldpath.Set, len(entries))
	for i, entry := range entries {
		sets[i] = &fieldpath.Set{}
		if entry.FieldsV1 == nil {
			continue
		}
		if err := sets[i].FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return Ownership{}, fmt.Errorf("%s: reading the fields of manager %q: %w", w, entry.Manager, err)
		}
	}
	path, err := w.replicasPath(ctx, object, sets)
	if err != nil {
		return Ownership{}, err
	}
	ownership := Ownership{
		Object:   object,
		Path:     path,
		Unit:     w.kind.schema.unit(path),
		Replicas: integer(object, path...),
		Tracked:  len(entries) > 0,
	}
	for i, entry := range entries {
		unit := w.kind.definition.convertedUnit(entry.APIVersion)
		if unit == nil {
			unit = ownership.Unit
		}
		if sets[i].Has(toFieldPath(unit)) {
			ownership.Owners = append(ownership.Owners, Owner{Entry: entry, Path: unit})
		}
	}
	return ownership, nil
}

// convertedUnit returns the unit at an API version, or nil if it is the same at all. Only a conversion
// webhook can move a field: without one, another version's /scale may well scale another field.
func (d *definition) convertedUnit(apiVersion string) []string {
	if d == nil || d.Spec.Conversion.Strategy != "Webhook" {
		return nil
	}
	_, name, _ := strings.Cut(apiVersion, "/")
	version := d.version(name)
	if path := version.Subresources.Scale.SpecReplicasPath; path != "" {
		return version.Schema.Root.unit(splitPath(path))
	}
	return nil
}

// unit returns the outermost atomic struct on path, or path.
func (p property) unit(path []string) []string {
	for n := 1; n < len(path); n++ {
		if ancestor, _ := p.at(path[:n]...); ancestor.MapType == "atomic" {
			return path[:n]
		}
	}
	return path
}

func toFieldPath(path []string) fieldpath.Path {
	elements := make(fieldpath.Path, len(path))
	for i := range path {
		elements[i] = fieldpath.PathElement{FieldName: &path[i]}
	}
	return elements
}

func joinPath(path []string) string {
	return "." + strings.Join(path, ".")
}
