package scaling

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// errObjectChanged says that the spec has changed since the object in hand was read.
var errObjectChanged = errors.New("the object changed between two reads")

// UnknownPathError says that the caller may not read a custom resource's CRD, and that the object does not
// show which field is its replica count. Set [Ref.ReplicasPath].
type UnknownPathError struct {
	Workload string
	// Candidates lists the fields that hold the same number as the replica count.
	Candidates []string
}

func (e *UnknownPathError) Error() string {
	message := e.Workload + ": without the right to get its CRD, cannot tell which field holds the count"
	if len(e.Candidates) > 0 {
		message += fmt.Sprintf(" (it may be %s)", strings.Join(e.Candidates, " or "))
	}
	return message
}

// checkReplicasPath invalidates the kind if the CRD's specReplicasPath, as it was cached, does not lead to the
// number in the Scale. The object and the Scale must have the same resourceVersion.
func (e *endpoint) checkReplicasPath(object *unstructured.Unstructured, scale *autoscalingv1.Scale) {
	if integer(object, e.kind.replicasPath()...) != scale.Spec.Replicas {
		e.invalidate()
	}
}

// findReplicasPath returns the path of the replica count for a caller who may not read the CRD. It compares
// the object with its Scale.
func (e *endpoint) findReplicasPath(ctx context.Context, object *unstructured.Unstructured) ([]string, error) {
	stated := e.ref.ReplicasPath
	scale, err := e.getScale(ctx)
	switch {
	case isCountUnset(err):
		scale = e.scaleOfUnsetCount(object)
	case stated != "" && lacksRight(err, "get"):
		return replicacount.SplitPath(stated), nil
	case err != nil:
		return nil, err
	}
	if scale.ResourceVersion != object.GetResourceVersion() {
		// The status may change all the time, so only a change of the spec makes the two incomparable.
		later, err := e.getObject(ctx)
		if err != nil {
			return nil, err
		}
		if later.GetUID() != object.GetUID() || later.GetGeneration() != object.GetGeneration() {
			return nil, errObjectChanged
		}
	}

	inferred := e.inferPath(object, scale)
	if stated != "" {
		count := integer(object, replicacount.SplitPath(stated)...)
		if unset := count == Unknown && inferred == nil && mayStandForUnset(scale); !unset && count != scale.Spec.Replicas {
			return nil, fmt.Errorf("%s is not the count, which is %d", stated, scale.Spec.Replicas)
		}
		return replicacount.SplitPath(stated), nil
	}
	if inferred != nil {
		return inferred, nil
	}
	unknown := &UnknownPathError{Workload: e.String()}
	for _, path := range fieldsEqualTo(object, scale.Spec.Replicas) {
		unknown.Candidates = append(unknown.Candidates, joinPath(path))
	}
	return nil, unknown
}

// inferPath finds the replica count among the fields of the spec by its value. It returns nil rather than
// guess, because a caller that claims or releases the wrong field leaves the real count unprotected.
func (e *endpoint) inferPath(object *unstructured.Unstructured, scale *autoscalingv1.Scale) []string {
	candidates := fieldsEqualTo(object, scale.Spec.Replicas)
	// A managedFields entry for the scale subresource owns the replica count and nothing else.
	for _, entry := range scaleEntries(object) {
		// An entry that cannot be decoded gives no hint.
		if fields, err := managed.Fields(entry); err == nil {
			if i := slices.IndexFunc(candidates, func(path []string) bool { return fields.Has(managed.Path(path)) }); i >= 0 {
				return candidates[i]
			}
		}
	}
	if len(candidates) != 1 {
		return nil
	}
	// If the replica count is unset, the only field with the Scale's number has it by chance.
	byChance := scale.Spec.Replicas == 0 || (mayStandForUnset(scale) && e.specLacksCounterpart(object, scale.Status.Replicas))
	if byChance && joinPath(candidates[0]) != ".spec.replicas" {
		return nil
	}
	return candidates[0]
}

// specLacksCounterpart reports whether the status has a field with the value count, such as status.size, while
// the field of the same name in the spec is declared by the schema but unset.
func (e *endpoint) specLacksCounterpart(object *unstructured.Unstructured, count int32) bool {
	spec, _ := e.kind.schema.At("spec")
	for name := range spec.Properties {
		if integer(object, "status", name) == count && integer(object, "spec", name) == Unknown {
			return true
		}
	}
	return false
}

// fieldsEqualTo returns the paths of the fields of the spec that hold n. It does not look into lists, which a
// CRD's specReplicasPath cannot enter.
func fieldsEqualTo(object *unstructured.Unstructured, n int32) (found [][]string) {
	var search func(value any, path []string)
	search = func(value any, path []string) {
		switch value := value.(type) {
		case int64:
			if value == int64(n) {
				found = append(found, path)
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				search(value[name], append(slices.Clip(path), name))
			}
		}
	}
	search(object.Object["spec"], []string{"spec"})
	return found
}

func joinPath(path []string) string {
	return "." + strings.Join(path, ".")
}
