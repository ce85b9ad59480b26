package stock

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/core"
	deployment "k8s.io/kubernetes/pkg/registry/apps/deployment/storage"
	replicaset "k8s.io/kubernetes/pkg/registry/apps/replicaset/storage"
	statefulset "k8s.io/kubernetes/pkg/registry/apps/statefulset/storage"
	replicationcontroller "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
)

// Workload is a built-in kind with a writable /scale. Its functions work on the internal version.
type Workload struct {
	schema.GroupVersionKind
	Resource string
	Count    scalefieldmanager.Count
	Status   func(runtime.Object) (scalehandlers.Status, error)
	// NewStore returns a registry store with the strategy of the main resource.
	NewStore func(generic.RESTOptionsGetter) (*registry.Store, error)
}

// Workloads lists every Workload.
var Workloads = []Workload{
	{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("Deployment"),
		Resource:         "deployments",
		Count:            countAt(func(d *apps.Deployment) *int32 { return &d.Spec.Replicas }),
		Status:           statusOf(func(d *apps.Deployment) (int32, *metav1.LabelSelector) { return d.Status.Replicas, d.Spec.Selector }),
		NewStore:         storeOf(deployment.NewStorage, func(s deployment.DeploymentStorage) *registry.Store { return s.Deployment.Store }),
	},
	{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
		Resource:         "replicasets",
		Count:            countAt(func(r *apps.ReplicaSet) *int32 { return &r.Spec.Replicas }),
		Status:           statusOf(func(r *apps.ReplicaSet) (int32, *metav1.LabelSelector) { return r.Status.Replicas, r.Spec.Selector }),
		NewStore:         storeOf(replicaset.NewStorage, func(s replicaset.ReplicaSetStorage) *registry.Store { return s.ReplicaSet.Store }),
	},
	{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
		Resource:         "statefulsets",
		Count:            countAt(func(s *apps.StatefulSet) *int32 { return &s.Spec.Replicas }),
		Status:           statusOf(func(s *apps.StatefulSet) (int32, *metav1.LabelSelector) { return s.Status.Replicas, s.Spec.Selector }),
		NewStore:         storeOf(statefulset.NewStorage, func(s statefulset.StatefulSetStorage) *registry.Store { return s.StatefulSet.Store }),
	},
	{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ReplicationController"),
		Resource:         "replicationcontrollers",
		// Defaulting has set the pointer in every stored object.
		Count: countAt(func(c *core.ReplicationController) *int32 { return c.Spec.Replicas }),
		Status: func(obj runtime.Object) (scalehandlers.Status, error) {
			c := obj.(*core.ReplicationController)
			return scalehandlers.Status{Replicas: c.Status.Replicas, Selector: labels.SelectorFromSet(c.Spec.Selector).String()}, nil
		},
		NewStore: storeOf(replicationcontroller.NewStorage, func(s replicationcontroller.ControllerStorage) *registry.Store { return s.Controller.Store }),
	},
}

// CountOf returns the replica count of a built-in resource, or nil if the resource has no writable /scale.
func CountOf(resource schema.GroupVersionResource) scalefieldmanager.Count {
	for _, k := range Workloads {
		if k.GroupVersionResource() == resource {
			return k.Count
		}
	}
	return nil
}

// GroupVersionResource returns the resource of the kind.
func (k Workload) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

func countAt[T runtime.Object](field func(T) *int32) scalefieldmanager.Count {
	return scalefieldmanager.NewTypedCount(field, "spec", "replicas")
}

func statusOf[T runtime.Object](read func(T) (int32, *metav1.LabelSelector)) func(runtime.Object) (scalehandlers.Status, error) {
	return func(obj runtime.Object) (scalehandlers.Status, error) {
		replicas, labelSelector := read(obj.(T))
		selector, err := metav1.LabelSelectorAsSelector(labelSelector)
		if err != nil {
			return scalehandlers.Status{}, apierrors.NewBadRequest(err.Error())
		}
		return scalehandlers.Status{Replicas: replicas, Selector: selector.String()}, nil
	}
}

func storeOf[S any](newStorage func(generic.RESTOptionsGetter) (S, error), main func(S) *registry.Store) func(generic.RESTOptionsGetter) (*registry.Store, error) {
	return func(options generic.RESTOptionsGetter) (*registry.Store, error) {
		storage, err := newStorage(options)
		if err != nil {
			return nil, err
		}
		return main(storage), nil
	}
}
