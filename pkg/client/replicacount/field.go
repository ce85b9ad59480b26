package replicacount

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/truescale/truescale/pkg/client/internal/managed"
)

const scaleSubresource = "scale"

// deployTools are deployers whatever they own. A client-side tool owns only the fields that it has changed,
// so on an object that another tool created it may well own nothing but the count.
var deployTools = []string{
	"kubectl-client-side-apply", "kubectl-replace", "helm", "helm-controller", "kustomize-controller", "argocd-controller",
}

// DeployTools returns the names of the field managers that are deployers even if they own only the count.
func DeployTools() []string { return slices.Clone(deployTools) }

// Field says where the objects of one API version keep their replica count. Its paths must not be mutated.
type Field struct {
	// Path leads to the replica count, such as spec, replicas.
	Path []string
	// Unit leads to the field that a writer of the count owns. That is the count itself, unless the count
	// lies inside an atomic struct, which is owned as a whole.
	Unit []string
	// Defaulted leads to the other fields that have a default, in the structs between the spec and Unit. An update
	// that adds such a struct, in order to set the count, comes to own these too.
	Defaulted [][]string

	// converted holds the Field of other API versions, if it can differ.
	converted map[string]Field
}

// BuiltIn returns the Field of Deployments, ReplicaSets, StatefulSets and ReplicationControllers.
func BuiltIn() Field {
	return Schema{}.Field([]string{"spec", "replicas"})
}

// Atomic reports whether the count is owned together with the fields beside it.
func (f Field) Atomic() bool { return len(f.Unit) < len(f.Path) }

func (f Field) at(apiVersion string) Field {
	if converted, ok := f.converted[apiVersion]; ok {
		return converted
	}
	return f
}

// Owner is a managedFields entry that owns the replica count.
type Owner struct {
	Entry metav1.ManagedFieldsEntry
	// Path is the field that the entry owns: the [Field.Unit], as the entry's API version spells it.
	Path []string
	// Scaler is false for a deployer.
	Scaler bool
}

// Owners returns those of an object's managedFields entries that own its replica count.
func (f Field) Owners(entries []metav1.ManagedFieldsEntry) ([]Owner, error) {
	var owners []Owner
	for _, entry := range entries {
		fields, err := managed.Fields(entry)
		if err != nil {
			return nil, err
		}
		unit := f.at(entry.APIVersion).Unit
		// An entry that was written before a struct became atomic holds parts of it, which stand for the whole.
		if !fields.Has(managed.Path(unit)) && below(fields, unit).Empty() {
			continue
		}
		owner := Owner{Entry: entry, Path: unit, Scaler: entry.Subresource == scaleSubresource}
		if entry.Subresource == "" {
			if owner.Scaler, err = f.IsScaler(entry.Manager, entries); err != nil {
				return nil, err
			}
		}
		owners = append(owners, owner)
	}
	return owners, nil
}

// IsScaler reports whether a field manager's writes to the main resource are those of a scaler: none of its
// entries owns a part of the spec other than the count, or the atomic struct around it. If the whole spec is atomic,
// managedFields cannot tell, and the answer is no.
func (f Field) IsScaler(manager string, entries []metav1.ManagedFieldsEntry) (bool, error) {
	if len(f.Unit) == 1 || slices.Contains(deployTools, manager) {
		return false, nil
	}
	for _, entry := range entries {
		if entry.Manager != manager || entry.Subresource != "" {
			continue
		}
		fields, err := managed.Fields(entry)
		if err != nil {
			return false, err
		}
		if !f.at(entry.APIVersion).restOfSpec(fields).Empty() {
			return false, nil
		}
	}
	return true, nil
}

// restOfSpec returns those of an entry's fields in the spec that it cannot have got by setting the count. To set
// the count may take adding the structs around it, and those come with their defaults.
func (f Field) restOfSpec(fields *fieldpath.Set) *fieldpath.Set {
	count, defaults := fieldpath.NewSet(), fieldpath.NewSet()
	for n := 2; n <= len(f.Path); n++ {
		count.Insert(managed.Path(f.Path[:n]))
	}
	for _, path := range f.Defaulted {
		if fields.Has(managed.Path(path[:len(path)-1])) {
			defaults.Insert(managed.Path(path))
		}
	}
	return below(fields.Difference(count).RecursiveDifference(defaults), f.Path[:1])
}

// below returns the fields inside the struct at path, relative to it.
func below(fields *fieldpath.Set, path []string) *fieldpath.Set {
	for _, element := range managed.Path(path) {
		fields = fields.WithPrefix(element)
	}
	return fields
}

// IsController reports whether a workload is the child of a field manager, as a ReplicaSet is of the
// Deployment controller: that manager set its controller reference. If managedFields do not tell who did, it
// may have been any manager.
func IsController(manager string, workload metav1.Object) (bool, error) {
	controller := metav1.GetControllerOfNoCopy(workload)
	if controller == nil {
		return false, nil
	}
	reference := fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID)))
	var setters []string
	for _, entry := range workload.GetManagedFields() {
		fields, err := managed.Fields(entry)
		if err != nil {
			return false, err
		}
		if fields.Has(reference) {
			setters = append(setters, entry.Manager)
		}
	}
	return len(setters) == 0 || slices.Contains(setters, manager), nil
}
