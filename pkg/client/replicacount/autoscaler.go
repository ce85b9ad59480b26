package replicacount

import (
	"cmp"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ScaledObjects is the resource of KEDA's autoscalers. KEDA keeps a HorizontalPodAutoscaler for each, but
// deletes it while the ScaledObject is paused.
var ScaledObjects = schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}

// Targets reports whether an autoscaler's scaleTargetRef names a workload of the autoscaler's namespace.
func Targets(target autoscalingv2.CrossVersionObjectReference, kind schema.GroupKind, name string) bool {
	// The autoscaler's controller finds a kind by its own spelling, and by that in lower case.
	return target.Name == name && schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group == kind.Group &&
		(target.Kind == kind.Kind || target.Kind == strings.ToLower(kind.Kind))
}

// ScaledObjectTarget returns the scaleTargetRef of a ScaledObject, with KEDA's defaults.
func ScaledObjectTarget(scaledObject *unstructured.Unstructured) autoscalingv2.CrossVersionObjectReference {
	field := func(name string) string {
		value, _, _ := unstructured.NestedString(scaledObject.Object, "spec", "scaleTargetRef", name)
		return value
	}
	return autoscalingv2.CrossVersionObjectReference{
		APIVersion: cmp.Or(field("apiVersion"), "apps/v1"),
		Kind:       cmp.Or(field("kind"), "Deployment"),
		Name:       field("name"),
	}
}

// IsHorizontalPodAutoscaler reports whether the owner is the controller of HorizontalPodAutoscalers. No other
// controller of kube-controller-manager writes to a scale subresource.
func (o Owner) IsHorizontalPodAutoscaler() bool {
	return o.Entry.Manager == "kube-controller-manager" && o.Entry.Subresource == scaleSubresource
}
