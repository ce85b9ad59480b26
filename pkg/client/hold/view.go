package hold

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// CronJobs is the resource of CronJobs. A hold at 0 suspends one, and one that is not suspended counts as 1.
var CronJobs = ledger.CronJobs.WithVersion("v1")

// Namespace returns the reference that stands for all workloads of a namespace.
func Namespace(name string) scaling.Ref { return refOf(wholeNamespace(name)) }

// viewOf returns a workload as the caller has read it.
func viewOf(w *scaling.Workload, o scaling.Ownership) *workload {
	return &workload{
		Workload: workloadOf(w.Ref()), client: w.Resource(), kind: w.GroupVersionKind().GroupKind(),
		field: replicacount.Field{Path: o.Path, Unit: o.Unit}, object: o.Object,
	}
}

// view reads a workload as a caller can who may not read CRDs. That it does not exist is an error.
func (c *Client) view(ctx context.Context, ref scaling.Ref) (*workload, error) {
	if name := workloadOf(ref); name.Resource == ledger.CronJobs {
		w, err := c.readWorkload(ctx, name, cronJobs)
		if w == nil && err == nil {
			err = apierrors.NewNotFound(name.Resource, name.Name)
		}
		return w, err
	}
	w, err := c.scaler.Find(ctx, ref)
	if err != nil {
		return nil, err
	}
	current, err := w.Ownership(ctx)
	if err != nil {
		return nil, err
	}
	return viewOf(w, current), nil
}

// eachView is like view for all workloads of a resource in a namespace, or in all. If it cannot tell where a
// workload keeps its count, visit gets that workload with the error.
func (c *Client) eachView(ctx context.Context, resource schema.GroupResource, namespace string, visit func(*workload, error)) error {
	if k := findKind(builtInKinds, resource); k != nil {
		return c.eachWorkload(ctx, namespace, k, func(w *workload) { visit(w, nil) })
	}
	sample, err := c.scaler.Find(ctx, scaling.Ref{Resource: resource.WithVersion(""), Namespace: ledger.Every, Name: ledger.Every})
	if err != nil {
		return err
	}
	return c.eachWorkload(ctx, namespace, &kind{resource: sample.Ref().Resource}, func(listed *workload) {
		w, err := c.scaler.Find(ctx, refOf(listed.Workload))
		var current scaling.Ownership
		if err == nil {
			current, err = w.OwnershipOf(ctx, listed.object)
		}
		if err == nil {
			listed = viewOf(w, current)
		}
		visit(listed, err)
	})
}

// Workload describes a workload that is held, or can be.
type Workload struct {
	scaling.Ref
	// Replicas is its count, and ResumesAt is the count that it would get if its holds were lifted now. Either is nil
	// if the count is unset, or if the caller cannot tell which field that is.
	Replicas, ResumesAt *int32
	// Asked is the count that the last deploy during its hold asked for, or nil.
	Asked *int32
}

func (c *Client) describe(ctx context.Context, w *workload) (Workload, error) {
	described := Workload{Ref: refOf(w.Workload), Replicas: w.count(), Asked: w.ask().Replicas}
	r, err := w.before(nil)
	if err != nil {
		return Workload{}, err
	}
	if described.ResumesAt, err = c.countAfter(ctx, w, r); apierrors.IsForbidden(err) {
		described.ResumesAt, err = w.ask().Replicas, nil
	}
	return described, err
}

// WorkloadsIn lists the workloads of some resources in a namespace, but not the ReplicaSets of Deployments. It passes
// over a resource that the caller may not list.
func (c *Client) WorkloadsIn(ctx context.Context, namespace string, resources []schema.GroupResource) (all []Workload, _ error) {
	for _, resource := range resources {
		var errs []error
		err := c.eachView(ctx, resource, namespace, func(w *workload, err error) {
			described := Workload{Ref: refOf(w.Workload)}
			if err == nil {
				described, err = c.describe(ctx, w)
				errs = append(errs, err)
			}
			if !ledger.LeftToParent(resource, w.object, ledger.Exactly(0)) {
				all = append(all, described)
			}
		})
		if _, gone := errors.AsType[*scaling.NotScalableError](err); gone || apierrors.IsForbidden(err) {
			continue
		}
		if err := errors.Join(append(errs, err)...); err != nil {
			return nil, fmt.Errorf("in the namespace %s: %w", namespace, err)
		}
	}
	return all, nil
}

// Workloads returns those that a hold covers, and that exist.
func (c *Client) Workloads(ctx context.Context, h Hold) (covered []Workload, _ error) {
	if !h.WholeNamespace() {
		w, err := c.view(ctx, h.Workload)
		if err != nil {
			return nil, ignoreNotFound(err)
		}
		described, err := c.describe(ctx, w)
		return []Workload{described}, err
	}
	var resources []schema.GroupResource
	for _, resource := range h.Resources {
		resources = append(resources, schema.ParseGroupResource(resource))
	}
	all, err := c.WorkloadsIn(ctx, h.Namespace, resources)
	for _, w := range all {
		if h.Covers(w.Ref) {
			covered = append(covered, w)
		}
	}
	return covered, err
}
