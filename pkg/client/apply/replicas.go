package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// A count is the replica count of a stored object, as the manager sees it.
type count struct {
	scaling.Ownership
	// others are the owners apart from the manager.
	others []replicacount.Owner
}

func (c *count) isOwn() bool { return len(c.others) < len(c.Owners) }

// isUnownedZero is true after a scale to 0 on the stock server, which records no owner for that.
func (c *count) isUnownedZero() bool { return c.Replicas == 0 && len(c.Owners) == 0 }

// protectReplicas returns p, or the same write without its effect on a replica count that is not the manager's.
func (w *write) protectReplicas(ctx context.Context, live *unstructured.Unstructured, p *plan) (*plan, error) {
	if w.replicas == leaveToNobody || w.replicas == leaveToScalers && p.changesNothing {
		return p, nil
	}
	c, err := w.findCount(ctx, live)
	if c == nil {
		return p, err
	}
	_, declared, _ := unstructured.NestedFieldNoCopy(p.object.Object, c.Unit...)
	if !declared && !c.isOwn() {
		return p, nil
	}
	stays, err := w.countStays(ctx, live, p, c)
	if err != nil {
		return nil, err
	}
	if stays {
		if p, err = w.leaveCount(live, p.object.DeepCopy(), c); err != nil {
			return nil, err
		}
	}
	p.readsOwners = true
	return p, nil
}

// countStays decides whether the plan has to leave the replica count as it is.
func (w *write) countStays(ctx context.Context, live *unstructured.Unstructured, p *plan, c *count) (bool, error) {
	if c.Replicas == scaling.Unknown {
		return false, nil
	}
	var to *int32
	if wanted, found, _ := unstructured.NestedInt64(p.result.Object, c.Path...); found {
		to = new(int32(wanted))
	}
	isOthers := w.replicas == leaveToAnyOwner && (len(c.others) > 0 || c.isUnownedZero() || !c.Tracked)
	if to != nil && *to == c.Replicas {
		return isOthers, nil
	}
	if c.Replicas == 0 && c.isOwn() && len(c.others) == 0 {
		// The manager has stopped the workload, so it may start it.
		return false, nil
	}
	if isOthers && (!c.Tracked || slices.ContainsFunc(c.others, func(o replicacount.Owner) bool { return !o.Scaler })) {
		return true, nil
	}

	state, err := w.autoscaling(ctx, live, c)
	if err != nil {
		return false, err
	}
	// An autoscaler owns the count only once it has changed it, but is in charge from the start.
	if state == autoscaled || state == perhapsAutoscaled && (c.isUnownedZero() || slices.ContainsFunc(c.others, mayBeAnAutoscaler)) {
		return true, nil
	}
	parentScales := false
	if len(c.others) > 0 || isOthers {
		if parentScales, err = w.parentScales(ctx, live); err != nil {
			return false, err
		}
	}
	if isOthers {
		return !parentScales, nil
	}
	write := replicacount.Write{Manager: w.name, Controller: parentScales, From: &c.Replicas, To: to, Owners: c.others}
	return replicacount.Decide(write, withoutAutoscaler{}).Outcome == replicacount.Kept, nil
}

func mayBeAnAutoscaler(o replicacount.Owner) bool {
	return o.Scaler && !strings.HasPrefix(o.Entry.Manager, "kubectl")
}

// withoutAutoscaler has the manager act as the server does in a namespace with [replicacount.AutoscalerWinsLabel],
// for a workload that no autoscaler targets.
type withoutAutoscaler struct{}

func (withoutAutoscaler) AutoscalerWins() bool { return true }
func (withoutAutoscaler) Autoscaled() bool     { return false }
func (withoutAutoscaler) KeepsOmitted() bool   { return false }

// ParentScales matters only in a write of a controller, and countStays claims to be one only if it is true.
func (withoutAutoscaler) ParentScales() bool { return true }

// leaveCount plans a write of desired, which it modifies, that does not change the replica count.
func (w *write) leaveCount(live, desired *unstructured.Unstructured, c *count) (*plan, error) {
	// An atomic struct around the count has one owner. To change anything else in it takes the count as well.
	changesStruct := changesRestOfStruct(live, desired, c.Ownership)
	switch {
	case changesStruct && len(c.others) > 0 && w.replicas == leaveToAnyOwner:
		var conflicts []Conflict
		for _, owner := range c.others {
			conflicts = append(conflicts, Conflict{Manager: owner.Entry.Manager, Subresource: owner.Entry.Subresource, Field: managed.Path(c.Unit).String()})
		}
		return nil, conflictError(conflicts)
	case changesStruct, c.isOwn() && len(c.others) == 0:
		// A count that its only owner leaves out is removed.
		if err := unstructured.SetNestedField(desired.Object, int64(c.Replicas), c.Path...); err != nil {
			return nil, err
		}
	default:
		removeWithEmptyParents(desired.Object, c.Unit)
	}
	d, err := w.newDeclaration(desired.Object)
	if err != nil {
		return nil, err
	}
	return w.merge(live, d)
}

// findCount returns nil if live has no replica count, or if the manager cannot tell where it is. With
// LeaveReplicas both are errors.
func (w *write) findCount(ctx context.Context, live *unstructured.Unstructured) (*count, error) {
	if w.replicasPath != "" && !strings.HasPrefix(w.replicasPath, ".spec.") {
		return nil, fmt.Errorf("%w: the path %q of LeaveReplicasAt does not start with .spec. as every CRD's does", ErrInvalid, w.replicasPath)
	}
	required, scaled := w.replicas == leaveToAnyOwner, scaledPath(live)
	// A scaler may have come through another version of the resource, which has the scale subresource.
	if !required && !w.kind.hasScale && scaled == "" {
		return nil, nil
	}
	ownership, err := w.ownership(ctx, live, w.replicasPath)
	if apierrors.IsForbidden(err) && w.replicasPath == "" && scaled != "" {
		ownership, err = w.ownership(ctx, live, scaled)
	}
	_, notScalable := errors.AsType[*scaling.NotScalableError](err)
	_, unknownPath := errors.AsType[*scaling.UnknownPathError](err)
	switch hidden := unknownPath || apierrors.IsForbidden(err); {
	case !required && (notScalable || hidden):
		return nil, nil
	case notScalable:
		return nil, fmt.Errorf("%w: LeaveReplicas: %w", ErrInvalid, err)
	case hidden:
		return nil, fmt.Errorf("find the replica count, whose path LeaveReplicasAt can state: %w", err)
	case err != nil:
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(ownership.Owners), func(owner replicacount.Owner) bool { return w.aliases.Has(owner.Entry.Manager) })
	return &count{Ownership: ownership, others: others}, nil
}

func (w *write) ownership(ctx context.Context, live *unstructured.Unstructured, path string) (scaling.Ownership, error) {
	workload, err := w.workloads.Find(ctx, scaling.Ref{Resource: w.resource, Namespace: live.GetNamespace(), Name: live.GetName(), ReplicasPath: path})
	if err != nil {
		return scaling.Ownership{}, err
	}
	if scalable := workload.GroupVersionKind(); w.replicas == leaveToAnyOwner && scalable != w.kind.GroupVersionKind {
		return scaling.Ownership{}, fmt.Errorf("%w: LeaveReplicas needs a version with a scale subresource; write through %s", ErrInvalid, scalable.GroupVersion())
	}
	return workload.OwnershipOf(ctx, live)
}

// scaledPath returns the path of the number in the spec that a write to the scale subresource owns, or "". It
// shows the replica count to a manager that may read neither the CRD nor that subresource.
func scaledPath(live *unstructured.Unstructured) string {
	for _, entry := range live.GetManagedFields() {
		if entry.Subresource != "scale" {
			continue
		}
		fields, err := managed.Fields(entry)
		if err != nil {
			return ""
		}
		for path := range fields.Leaves().All() {
			if _, found, _ := unstructured.NestedInt64(live.Object, replicacount.SplitPath(path.String())...); found && strings.HasPrefix(path.String(), ".spec.") {
				return path.String()
			}
		}
	}
	return ""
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
