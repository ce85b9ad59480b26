package overrides

import (
	"context"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
)

// owner is a managedFields entry that owns the replica count.
type owner struct {
	Manager     string `json:"manager"`
	Subresource string `json:"subresource,omitempty"`
	// field is the replica count, or the atomic struct around it, in the entry's API version.
	field fieldpath.Path
}

// ownership is what the managedFields of a workload say about its replica count.
type ownership struct {
	workload metav1.Object
	owners   []owner
	// controllers are the field managers that have set the workload's controller reference.
	controllers []string
}

func (r *request) ownershipOf(ctx context.Context, count scalefieldmanager.Count, live runtime.Object) (*ownership, error) {
	workload, err := meta.Accessor(live)
	if err != nil {
		return nil, err
	}
	fields, err := r.kinds.OwnedFields(ctx, r.write.Resource)
	if err != nil {
		return nil, err
	}

	o := &ownership{workload: workload}
	controller := metav1.GetControllerOfNoCopy(workload)
	for _, entry := range workload.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		owned := &fieldpath.Set{}
		if err := owned.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, err
		}
		// A report is not worth a conversion, so a version that does not tell is taken to have the same path.
		names, known := fields[entry.APIVersion]
		if !known {
			names = count.Path()
		}
		if field := pathOf(names); holdsPartOf(owned, field) {
			o.owners = append(o.owners, owner{Manager: entry.Manager, Subresource: entry.Subresource, field: field})
		}
		if controller != nil && owned.Has(fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID)))) {
			o.controllers = append(o.controllers, entry.Manager)
		}
	}
	return o, nil
}

// holdsPartOf reports whether the set has the field or anything below it. An entry that was written before a
// struct became atomic holds parts of that struct, and they stand for the whole.
func holdsPartOf(set *fieldpath.Set, field fieldpath.Path) bool {
	return !set.Equals(set.RecursiveDifference(fieldpath.NewSet(field)))
}

func pathOf(names []string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i].FieldName = &names[i]
	}
	return path
}

// scalers returns those who own the count through /scale.
func (o *ownership) scalers() []owner {
	return slices.DeleteFunc(slices.Clone(o.owners), func(o owner) bool { return o.Subresource != scalefieldmanager.Subresource })
}

// isControlledBy reports whether the workload is a child of the field manager, as a ReplicaSet is of the
// Deployment controller. If managedFields do not tell who made it a child, it may have been any manager.
func (o *ownership) isControlledBy(manager string) bool {
	return metav1.GetControllerOfNoCopy(o.workload) != nil && (len(o.controllers) == 0 || slices.Contains(o.controllers, manager))
}

// isAboutTheCount reports whether a cause of a conflict names the field of one of the owners.
func (o *ownership) isAboutTheCount(cause metav1.StatusCause) bool {
	return slices.ContainsFunc(o.owners, func(o owner) bool { return o.field.String() == cause.Field })
}
