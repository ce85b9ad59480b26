package storage

import (
	"context"
	"fmt"
	"math"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
)

// ScaleREST implements the REST endpoint for reading how many pods a DaemonSet should have. That follows from
// the nodes, so it cannot be written. Routes, discovery and OpenAPI follow from the methods of this type.
type ScaleREST struct {
	store *genericregistry.Store
}

var (
	_ rest.Storage                  = &ScaleREST{}
	_ rest.Getter                   = &ScaleREST{}
	_ rest.GroupVersionKindProvider = &ScaleREST{}
	_ rest.TableConvertor           = &ScaleREST{}
)

// NewScaleREST returns the scale subresource of the given DaemonSets.
func NewScaleREST(daemonSets *REST) *ScaleREST {
	return &ScaleREST{store: daemonSets.Store}
}

// New implements rest.Storage.
func (r *ScaleREST) New() runtime.Object {
	return &autoscaling.Scale{}
}

// Destroy implements rest.Storage. It does nothing, because the store belongs to the main resource.
func (r *ScaleREST) Destroy() {}

// GroupVersionKind implements rest.GroupVersionKindProvider.
func (r *ScaleREST) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return autoscalingv1.SchemeGroupVersion.WithKind("Scale")
}

// ConvertToTable implements rest.TableConvertor.
func (r *ScaleREST) ConvertToTable(ctx context.Context, scale, options runtime.Object) (*metav1.Table, error) {
	return r.store.ConvertToTable(ctx, scale, options)
}

// Get implements rest.Getter.
func (r *ScaleREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	obj, err := r.store.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	scale, err := scaleFromDaemonSet(obj.(*apps.DaemonSet))
	if err != nil {
		return nil, err
	}
	return scale, nil
}

// scaleFromDaemonSet also counts the pods that still run where they would not be placed now, as after a
// NoSchedule taint. A disruption budget allows one eviction too many for each healthy pod that it does not expect.
func scaleFromDaemonSet(ds *apps.DaemonSet) (*autoscaling.Scale, error) {
	withMisscheduled := func(pods int32) int32 {
		return int32(min(int64(pods)+int64(ds.Status.NumberMisscheduled), math.MaxInt32))
	}
	desired := withMisscheduled(ds.Status.DesiredNumberScheduled)
	// The status of a DaemonSet that fits no node is all zeros too, but it has an observedGeneration.
	if desired == 0 && ds.Status.ObservedGeneration == 0 {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("DaemonSet %q has no status yet, so its size is unknown", ds.Name))
	}
	selector, err := metav1.LabelSelectorAsSelector(ds.Spec.Selector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return &autoscaling.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         ds.Namespace,
			Name:              ds.Name,
			UID:               ds.UID,
			ResourceVersion:   ds.ResourceVersion,
			CreationTimestamp: ds.CreationTimestamp,
		},
		Spec:   autoscaling.ScaleSpec{Replicas: desired},
		Status: autoscaling.ScaleStatus{Replicas: withMisscheduled(ds.Status.CurrentNumberScheduled), Selector: selector.String()},
	}, nil
}
