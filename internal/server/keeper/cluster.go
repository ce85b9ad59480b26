package keeper

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// cluster answers the questions of [replicacount.Decide] about one attempt. It reads no cache, because a label
// or an autoscaler is often written a moment before the workload, and few writes raise a question.
type cluster struct {
	attempt
	ctx context.Context
	// err is set if a question had no safe answer.
	err error
}

var _ replicacount.Cluster = &cluster{}

// KeepsOmitted implements replicacount.Cluster.
func (c *cluster) KeepsOmitted() bool { return c.KeepOmitted }

// AutoscalerWins implements replicacount.Cluster. A write that sets the workload's label is judged by the new
// value. One that only drops it, as a PUT of a manifest does in passing, is judged by the old one.
func (c *cluster) AutoscalerWins() bool {
	if !c.Guard {
		return false
	}
	live := metadataOf(c.live)
	wins, said := replicacount.AutoscalerWins(metadataOf(c.next).GetLabels(), live.GetLabels())
	if said || live.GetNamespace() == "" {
		return wins
	}
	namespace, err := c.client.CoreV1().Namespaces().Get(c.ctx, live.GetNamespace(), metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		c.err = fmt.Errorf("reading the labels of its namespace: %w", err)
	}
	wins, _ = replicacount.AutoscalerWins(namespace.GetLabels())
	return wins
}

// Autoscaled implements replicacount.Cluster. In doubt it says yes, which keeps the count.
func (c *cluster) Autoscaled() bool {
	live := metadataOf(c.live)
	// An autoscaler on a Deployment's ReplicaSet is a mistake, and must not stop the Deployment's rollouts.
	if live.GetNamespace() == "" || c.kind.GroupKind() == replicaSet && metav1.GetControllerOfNoCopy(live) != nil {
		return false
	}
	for _, find := range []func(metav1.Object) (bool, error){c.hasHorizontalPodAutoscaler, c.hasScaledObject} {
		found, err := find(live)
		if err != nil && !apierrors.IsNotFound(err) {
			utilruntime.HandleErrorWithContext(c.ctx, err, "Cannot tell whether an autoscaler targets a workload", "resource", c.resource, "workload", klog.KObj(live))
			return true
		}
		if found {
			return true
		}
	}
	return false
}

var replicaSet = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}

// hasHorizontalPodAutoscaler tries the likeliest one first, because a namespace may have a thousand.
func (c *cluster) hasHorizontalPodAutoscaler(workload metav1.Object) (bool, error) {
	autoscalers := c.client.AutoscalingV2().HorizontalPodAutoscalers(workload.GetNamespace())
	likeliest := workload.GetName()
	if name, ok := c.autoscalers.Get(workload.GetUID()); ok {
		likeliest = name.(string)
	}
	autoscaler, err := autoscalers.Get(c.ctx, likeliest, metav1.GetOptions{})
	if err == nil && replicacount.Targets(autoscaler.Spec.ScaleTargetRef, c.kind.GroupKind(), workload.GetName()) {
		return true, nil
	}
	list, err := autoscalers.List(c.ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, autoscaler := range list.Items {
		if replicacount.Targets(autoscaler.Spec.ScaleTargetRef, c.kind.GroupKind(), workload.GetName()) {
			c.autoscalers.Add(workload.GetUID(), autoscaler.Name)
			return true, nil
		}
	}
	return false, nil
}

func (c *cluster) hasScaledObject(workload metav1.Object) (bool, error) {
	list, err := c.dynamic.Resource(replicacount.ScaledObjects).Namespace(workload.GetNamespace()).List(c.ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.Items, func(scaledObject unstructured.Unstructured) bool {
		return replicacount.Targets(replicacount.ScaledObjectTarget(&scaledObject), c.kind.GroupKind(), workload.GetName())
	}), nil
}

// ParentScales implements replicacount.Cluster. In doubt it says no, which keeps the count.
func (c *cluster) ParentScales() bool {
	parent := metav1.GetControllerOfNoCopy(metadataOf(c.live))
	version, err := schema.ParseGroupVersion(parent.APIVersion)
	if err != nil {
		return false
	}
	served, err := c.client.Discovery().ServerResourcesForGroupVersionWithContext(c.ctx, version.String())
	if err != nil {
		return false
	}
	return slices.ContainsFunc(served.APIResources, func(main metav1.APIResource) bool {
		return main.Kind == parent.Kind && slices.ContainsFunc(served.APIResources, func(sub metav1.APIResource) bool {
			return sub.Name == main.Name+"/scale" && slices.Contains(sub.Verbs, "update")
		})
	})
}
