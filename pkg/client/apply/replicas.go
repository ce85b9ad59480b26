package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// yieldReplicas implements LeaveReplicas. It removes the replica count from desired, if the count in live is
// somebody else's.
func (w *write) yieldReplicas(ctx context.Context, live, desired *unstructured.Unstructured) error {
	ownership, err := w.replicasOwnership(ctx, live)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(ownership.Owners), func(owner replicacount.Owner) bool { return w.aliases.Has(owner.Entry.Manager) })
	unrecorded := !ownership.Tracked || (len(ownership.Owners) == 0 && ownership.Replicas == 0)
	if ownership.Replicas == scaling.Unknown || (len(others) == 0 && !unrecorded) {
		return nil
	}

	// An atomic struct around the count has one owner. To change anything else in it would take the count as well.
	if changesRestOfStruct(live, desired, ownership) {
		if len(others) == 0 {
			// The struct has no recorded owner to conflict with, so only the count needs protecting.
			return unstructured.SetNestedField(desired.Object, int64(ownership.Replicas), ownership.Path...)
		}
		var conflicts []Conflict
		for _, owner := range others {
			conflicts = append(conflicts, Conflict{Manager: owner.Entry.Manager, Subresource: owner.Entry.Subresource, Field: managed.Path(ownership.Unit).String()})
		}
		return conflictError(conflicts)
	}
	removeWithEmptyParents(desired.Object, ownership.Unit)
	return nil
}

func (w *write) replicasOwnership(ctx context.Context, live *unstructured.Unstructured) (scaling.Ownership, error) {
	if w.replicasPath != "" && !strings.HasPrefix(w.replicasPath, ".spec.") {
		return scaling.Ownership{}, fmt.Errorf("%w: the path %q of LeaveReplicasAt does not start with .spec. as every CRD's does", ErrInvalid, w.replicasPath)
	}
	workload, err := w.workloads.Find(ctx, scaling.Ref{Resource: w.resource, Namespace: live.GetNamespace(), Name: live.GetName(), ReplicasPath: w.replicasPath})
	if _, ok := errors.AsType[*scaling.NotScalableError](err); ok {
		return scaling.Ownership{}, fmt.Errorf("%w: LeaveReplicas: %w", ErrInvalid, err)
	}
	if err != nil {
		return scaling.Ownership{}, err
	}
	if scalable := workload.GroupVersionKind(); scalable != w.kind.GroupVersionKind {
		return scaling.Ownership{}, fmt.Errorf("%w: LeaveReplicas needs a version with a scale subresource; write through %s", ErrInvalid, scalable.GroupVersion())
	}
	ownership, err := workload.OwnershipOf(ctx, live)
	if err != nil {
		return scaling.Ownership{}, fmt.Errorf("find the replica count, whose path LeaveReplicasAt can state: %w", err)
	}
	return ownership, nil
}

// changesRestOfStruct reports whether the replica count lies inside an atomic struct, and desired declares that struct
// with other content than live has, apart from the count. A field that desired leaves out may be a default in live,
// so only the declared fields are compared.
func changesRestOfStruct(live, desired *unstructured.Unstructured, ownership scaling.Ownership) bool {
	wanted, _, _ := unstructured.NestedMap(desired.Object, ownership.Unit...)
	if len(ownership.Unit) == len(ownership.Path) || wanted == nil {
		return false
	}
	stored, _, _ := unstructured.NestedMap(live.Object, ownership.Unit...)
	unstructured.RemoveNestedField(wanted, ownership.Path[len(ownership.Unit):]...)
	return !contains(stored, wanted)
}

// contains reports whether stored has every field of wanted, with the same value.
func contains(stored, wanted map[string]any) bool {
	for name, want := range wanted {
		if fields, isMap := want.(map[string]any); isMap {
			if inner, _ := stored[name].(map[string]any); !contains(inner, fields) {
				return false
			}
		} else if want != nil && !reflect.DeepEqual(want, stored[name]) {
			return false
		}
	}
	return true
}

// removeWithEmptyParents removes a field, and each struct around it that has nothing else. An empty struct would
// still be declared, and the manager would own it.
func removeWithEmptyParents(content map[string]any, path []string) {
	if len(path) > 1 {
		child, _ := content[path[0]].(map[string]any)
		if _, declared := child[path[1]]; !declared {
			return
		}
		if removeWithEmptyParents(child, path[1:]); len(child) > 0 {
			return
		}
	}
	delete(content, path[0])
}
