package apply

import (
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

var horizontalPodAutoscalers = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")

// autoscaling says whether an autoscaler is in charge of a workload's replica count.
type autoscaling int

const (
	notAutoscaled autoscaling = iota
	// perhapsAutoscaled means that the manager may not list the autoscalers.
	perhapsAutoscaled
	autoscaled
)

// autoscaling looks for an autoscaler of live, whose replica count is c.
func (w *write) autoscaling(ctx context.Context, live *unstructured.Unstructured, c *count) (autoscaling, error) {
	if !w.kind.namespaced {
		return notAutoscaled, nil
	}
	byHPA, err := w.findHorizontalPodAutoscaler(ctx, live, c)
	if byHPA == autoscaled || err != nil {
		return byHPA, err
	}
	byKEDA, err := w.findScaledObject(ctx, live)
	return max(byHPA, byKEDA), err
}

func (w *write) findHorizontalPodAutoscaler(ctx context.Context, live *unstructured.Unstructured, c *count) (autoscaling, error) {
	inCharge := func(hpa autoscalingv2.HorizontalPodAutoscaler) bool {
		// A count of 0 switches an autoscaler off, unless it may scale to 0 itself.
		return replicacount.Targets(hpa.Spec.ScaleTargetRef, w.kind.GroupKind(), live.GetName()) && (c.Replicas > 0 || ptr.Deref(hpa.Spec.MinReplicas, 1) == 0)
	}
	// As with the workload itself, the cache can only show that there is nothing to write.
	if w.cached && w.cache.ListAutoscalers != nil {
		var cached autoscalingv2.HorizontalPodAutoscalerList
		if err := w.cache.ListAutoscalers(ctx, live.GetNamespace(), &cached); err == nil && slices.ContainsFunc(cached.Items, inCharge) {
			return autoscaled, nil
		}
	}
	listed, err := w.client.Resource(horizontalPodAutoscalers).Namespace(live.GetNamespace()).List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsForbidden(err) && !c.isUnownedZero():
		return perhapsAutoscaled, nil
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		// A 0 with no owner is far more often a person's than a HorizontalPodAutoscaler's.
		return notAutoscaled, nil
	case err != nil:
		return notAutoscaled, fmt.Errorf("look for an autoscaler: %w", err)
	}
	var list autoscalingv2.HorizontalPodAutoscalerList
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(listed.UnstructuredContent(), &list); err != nil || !slices.ContainsFunc(list.Items, inCharge) {
		return notAutoscaled, err
	}
	return autoscaled, nil
}

func (w *write) findScaledObject(ctx context.Context, live *unstructured.Unstructured) (autoscaling, error) {
	list, err := w.client.Resource(replicacount.ScaledObjects).Namespace(live.GetNamespace()).List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return notAutoscaled, nil
	case apierrors.IsForbidden(err):
		// The server refuses the request before it looks whether KEDA is installed.
		served, err := w.discover(ctx, replicacount.ScaledObjects.GroupVersion())
		if err != nil || kinds.Named(served, replicacount.ScaledObjects.Resource) == nil {
			return notAutoscaled, err
		}
		return perhapsAutoscaled, nil
	case err != nil:
		return notAutoscaled, fmt.Errorf("look for a ScaledObject: %w", err)
	}
	for i := range list.Items {
		if replicacount.Targets(replicacount.ScaledObjectTarget(&list.Items[i]), w.kind.GroupKind(), live.GetName()) {
			return autoscaled, nil
		}
	}
	return notAutoscaled, nil
}

// parentScales reports whether live is the manager's child, and its parent has a scale subresource.
func (w *write) parentScales(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	for name := range w.aliases {
		isController, err := replicacount.IsController(name, live)
		if err != nil {
			return false, err
		}
		if !isController {
			continue
		}
		parent := metav1.GetControllerOf(live)
		served, err := w.discover(ctx, schema.FromAPIVersionAndKind(parent.APIVersion, parent.Kind).GroupVersion())
		return err == nil && slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool {
			return r.Kind == parent.Kind && hasScale(served, r.Name)
		}), err
	}
	return false, nil
}

func (m *Manager) discover(ctx context.Context, groupVersion schema.GroupVersion) (*metav1.APIResourceList, error) {
	list, err := m.discovered.Get(ctx, groupVersion.WithResource(""))
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", groupVersion, err)
	}
	return list, nil
}
