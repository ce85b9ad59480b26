package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/apis/autoscaling"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// ReplicaChange is what a request does to the replica count of an object.
type ReplicaChange struct {
	// Old is the count before the request. It is nil if the object is being created, or had no count.
	Old *int32
	// New is the count after the request. It is nil if the object is being deleted, or will have no count.
	New *int32
}

// Replicas returns the replica count before and after an admission request. It works on the main
// resource and on the scale subresource, of built-in kinds and of custom resources, all of which reach a
// plugin as different Go types. Both counts are nil for a request that cannot change a replica count:
// one on another subresource, or on a resource that has no writable scale subresource.
//
// client is the one that the server gives to a plugin that implements
// initializer.WantsExternalKubeClientSet. It is used only on the main resource of a custom resource,
// where each call reads the CustomResourceDefinition to find the path of the count.
func Replicas(ctx context.Context, client kubernetes.Interface, request admission.Attributes) (ReplicaChange, error) {
	count, err := countOf(ctx, client, request)
	if count == nil || err != nil {
		return ReplicaChange{}, err
	}
	var change ReplicaChange
	if old := request.GetOldObject(); old != nil {
		// A stored count that is no number counts as none, or the object could never be repaired or deleted.
		change.Old, _ = count.Get(old)
	}
	if object := request.GetObject(); object != nil {
		if change.New, err = count.Get(object); err != nil {
			return ReplicaChange{}, apierrors.NewBadRequest(fmt.Sprintf("reading the replica count: %v", err))
		}
	}
	return change, nil
}

// countOf returns the way to read the count from the request's objects, or nil if they have none.
func countOf(ctx context.Context, client kubernetes.Interface, request admission.Attributes) (scalefieldmanager.Count, error) {
	object := cmp.Or(request.GetObject(), request.GetOldObject())
	switch object.(type) {
	case *autoscaling.Scale:
		return scalefieldmanager.NewTypedCount(func(s *autoscaling.Scale) *int32 { return &s.Spec.Replicas }), nil
	case *autoscalingv1.Scale:
		// Custom resources have no internal version, and neither has their Scale.
		return scalefieldmanager.NewTypedCount(func(s *autoscalingv1.Scale) *int32 { return &s.Spec.Replicas }), nil
	}
	if request.GetSubresource() != "" {
		return nil, nil
	}
	if _, custom := object.(runtime.Unstructured); custom {
		return customCountOf(ctx, client, request.GetResource())
	}
	return stock.CountOf(request.GetResource()), nil
}

func customCountOf(ctx context.Context, client kubernetes.Interface, resource schema.GroupVersionResource) (scalefieldmanager.Count, error) {
	// The handler of custom resources is fed from the watch cache, so a definition from that cache is at
	// least as new as the one that the request was served with.
	body, err := client.Discovery().RESTClient().Get().
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", resource.GroupResource().String()).
		Param("resourceVersion", "0").SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	var definition replicacount.Definition
	if err == nil {
		err = json.Unmarshal(body, &definition)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the definition of %s: %w", resource.GroupResource(), err)
	}
	field, scalable := definition.Field(resource.Version)
	if !scalable {
		return nil, nil
	}
	return scalefieldmanager.NewUnstructuredCount(field.Path...), nil
}
