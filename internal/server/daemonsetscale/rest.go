package daemonsetscale

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsconversion "k8s.io/kubernetes/pkg/apis/apps/v1"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	daemonsetstorage "k8s.io/kubernetes/pkg/registry/apps/daemonset/storage"
)

// scaleREST serves daemonsets/scale. The server derives routes, discovery and OpenAPI from the interfaces
// that it implements, so it must never get a method that writes.
type scaleREST struct {
	daemonSets *daemonsetstorage.REST
	pods       *census
	podLister  corelisters.PodLister
	budgets    policyclient.PodDisruptionBudgetsGetter
}

var (
	_ rest.Storage                  = scaleREST{}
	_ rest.Getter                   = scaleREST{}
	_ rest.GroupVersionKindProvider = scaleREST{}
	_ rest.TableConvertor           = scaleREST{}
)

func (scaleREST) New() runtime.Object { return &autoscaling.Scale{} }

// Destroy does nothing: the store belongs to the main resource.
func (scaleREST) Destroy() {}

func (scaleREST) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return autoscalingv1.SchemeGroupVersion.WithKind("Scale")
}

func (r scaleREST) ConvertToTable(ctx context.Context, scale, options runtime.Object) (*metav1.Table, error) {
	return r.daemonSets.ConvertToTable(ctx, scale, options)
}

func (r scaleREST) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	obj, err := r.daemonSets.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	ds := obj.(*apps.DaemonSet)
	ready, err := r.pods.current(ctx, ds.Namespace, ds.UID)
	if err != nil {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot count the pods of %s: %v", describe(ds.Name), err))
	}
	if ready.extra() > 0 {
		if err := r.refuseIfPercentage(ctx, ds); err != nil {
			return nil, err
		}
	}
	return scaleOf(ds, ready)
}

func scaleOf(ds *apps.DaemonSet, ready readyPods) (*autoscaling.Scale, error) {
	var status appsv1.DaemonSetStatus
	if err := appsconversion.Convert_apps_DaemonSetStatus_To_v1_DaemonSetStatus(&ds.Status, &status, nil); err != nil {
		return nil, err
	}
	count := countOf(status, ready)
	switch {
	case ready.stranded > 0:
		return nil, errUnknownSize(ds.Name, "has a ready pod on a Node that was deleted, so its size is unknown; try again once that pod has been collected")
	case !count.known:
		return nil, errUnknownSize(ds.Name, "has no status yet, so its size is unknown; try again once the DaemonSet controller has seen it")
	}
	selector, err := metav1.LabelSelectorAsSelector(ds.Spec.Selector)
	if err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s has an invalid spec.selector: %v", describe(ds.Name), err))
	}
	return &autoscaling.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         ds.Namespace,
			Name:              ds.Name,
			UID:               ds.UID,
			ResourceVersion:   ds.ResourceVersion,
			CreationTimestamp: ds.CreationTimestamp,
		},
		Spec: autoscaling.ScaleSpec{Replicas: count.pods},
		Status: autoscaling.ScaleStatus{
			Replicas: ready.include(saturatingSum(status.CurrentNumberScheduled, status.NumberMisscheduled)),
			Selector: selector.String(),
		},
	}, nil
}

// errUnknownSize makes a budget refuse all evictions. A replica count of 0 would let it allow too many, and
// a 404 would say that the DaemonSet is gone. The error has no Retry-After, because client-go would then
// wait and retry ten times, which holds up the disruption controller's other budgets.
func errUnknownSize(name, why string) error {
	err := apierrors.NewServiceUnavailable(describe(name) + " " + why)
	err.ErrStatus.Details = details(name)
	return err
}

// describe names a DaemonSet as the server's own errors do.
func describe(name string) string {
	return fmt.Sprintf("%s %q", daemonSetsResource.GroupResource(), name)
}

func details(name string) *metav1.StatusDetails {
	return &metav1.StatusDetails{Group: daemonSetsResource.Group, Kind: daemonSetsResource.Resource, Name: name}
}
