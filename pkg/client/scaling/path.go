package scaling

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// errObjectChanged says that /scale shows another version of the object than the one in hand.
var errObjectChanged = errors.New("the object changed between two reads")

// UnknownPathError says that the caller may not read a custom resource's CRD, and that the object does not
// show which field is its count. Set [Ref.ReplicasPath].
type UnknownPathError struct {
	Workload string
	// Candidates lists the fields that hold the same number as the count.
	Candidates []string
}

func (e *UnknownPathError) Error() string {
	message := e.Workload + ": without the right to get its CRD, cannot tell which field holds the count"
	if len(e.Candidates) > 0 {
		message += fmt.Sprintf(" (it may be %s)", strings.Join(e.Candidates, " or "))
	}
	return message
}

// replicasPath returns the path of the count. sets are the fields of object's managedFields entries.
func (w *Workload) replicasPath(ctx context.Context, object *unstructured.Unstructured, sets []*fieldpath.Set) ([]string, error) {
	if !w.kind.custom() {
		return []string{"spec", "replicas"}, nil
	}
	if declared := w.kind.definition.version(w.kind.resource.Version).Subresources.Scale.SpecReplicasPath; declared != "" {
		return splitPath(declared), nil
	}
	current, err := w.getScale(ctx)
	if w.ref.ReplicasPath != "" && lacksRight(err, "get") {
		return splitPath(w.ref.ReplicasPath), nil
	}
	if err != nil {
		return nil, w.wrap(err)
	}
	if current.ResourceVersion != object.GetResourceVersion() {
		// A busy status must not starve the caller, so only a change of the spec counts.
		later, err := w.objects.Get(ctx, w.ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, w.wrap(err)
		}
		if later.GetUID() != object.GetUID() || later.GetGeneration() != object.GetGeneration() {
			return nil, errObjectChanged
		}
	}
	if w.ref.ReplicasPath == "" {
		return w.inferPath(object, sets, current.Spec.Replicas)
	}
	path := splitPath(w.ref.ReplicasPath)
	if max(0, integer(object, path...)) != current.Spec.Replicas {
		return nil, fmt.Errorf("%s: %s is not the count, which is %d", w, w.ref.ReplicasPath, current.Spec.Replicas)
	}
	return path, nil
}

// inferPath finds the count by its value. It does not guess: to hold or release the wrong field would
// leave the count unprotected.
func (w *Workload) inferPath(object *unstructured.Unstructured, sets []*fieldpath.Set, replicas int32) ([]string, error) {
	candidates := fieldsEqualTo(object.Object["spec"], []string{"spec"}, int64(replicas))
	// A write through /scale owns the count and nothing else.
	for i, entry := range object.GetManagedFields() {
		for _, path := range candidates {
			if entry.Subresource == "scale" && entry.APIVersion == object.GetAPIVersion() && sets[i].Has(toFieldPath(path)) {
				return path, nil
			}
		}
	}
	// An unset count reads as 0, so a lone 0 may be another field, unless its name leaves no doubt.
	if len(candidates) == 1 && (replicas > 0 || joinPath(candidates[0]) == ".spec.replicas") {
		return candidates[0], nil
	}
	unknown := &UnknownPathError{Workload: w.String()}
	for _, path := range candidates {
		unknown.Candidates = append(unknown.Candidates, joinPath(path))
	}
	return nil, unknown
}

// fieldsEqualTo does not look into lists, which a scale path cannot enter.
func fieldsEqualTo(value any, path []string, n int64) (found [][]string) {
	switch value := value.(type) {
	case int64:
		if value == n {
			return [][]string{path}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = append(found, fieldsEqualTo(value[name], append(slices.Clip(path), name), n)...)
		}
	}
	return found
}
