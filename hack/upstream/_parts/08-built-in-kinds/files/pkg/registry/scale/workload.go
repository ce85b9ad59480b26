// Package scale holds what the scale subresources of the built-in workloads share.
package scale

import (
	"context"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apimachinery/pkg/util/validation/field"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/apis/autoscaling/validation"
)

// Workload is a built-in kind that has its replica count at .spec.replicas. T is its internal type.
type Workload[T runtime.Object] struct {
	// Store is the store of the main resource.
	Store *registry.Store
	// Subresource is the storage of the scale subresource.
	Subresource rest.GroupVersionKindProvider
	// Replicas returns the address of a workload's replica count.
	Replicas func(T) *int32
	// ToScale returns the Scale of a workload.
	ToScale func(T) (*autoscaling.Scale, error)
}

// Describe does the work of scalehandlers.Describer for the kind.
func (w Workload[T]) Describe(config scalefieldmanager.Config) (scalehandlers.Resource, scalehandlers.WriteOptions, error) {
	config.Count = scalefieldmanager.NewTypedCount(w.Replicas, "spec", "replicas")
	config.ResetFields = fieldpath.NewExcludeFilterSetMap(w.Store.GetResetFields())
	tracker, err := scalefieldmanager.NewTypedTracker(config)
	if err != nil {
		return scalehandlers.Resource{}, scalehandlers.WriteOptions{}, err
	}

	resource := scalehandlers.Resource{Store: w.Store, Count: config.Count, Status: w.status}
	options := scalehandlers.WriteOptions{Tracker: tracker, Validate: w.validate}
	return resource, options, nil
}

func (w Workload[T]) status(workload runtime.Object) (scalehandlers.Status, error) {
	scale, err := w.ToScale(workload.(T))
	if err != nil {
		return scalehandlers.Status{}, apierrors.NewBadRequest(err.Error())
	}
	return scalehandlers.Status(scale.Status), nil
}

func (w Workload[T]) validate(ctx context.Context, scale, old runtime.Object) field.ErrorList {
	return validation.ValidateScaleUpdate(ctx, scale.(*autoscaling.Scale), old.(*autoscaling.Scale), legacyscheme.Scheme, w.Subresource)
}
