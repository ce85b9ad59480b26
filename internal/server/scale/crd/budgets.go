package crd

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"

	"github.com/truescale/truescale/internal/server/stock"
)

// getScale returns the handler for GET.
//
// A custom resource with no replica count in its spec or its status reads as 0, except for the disruption
// controller. That one asks only about a workload that has pods, and would let them pay for the evictions of
// another workload in the same budget. An error makes the budget refuse all evictions, as on a stock server.
func getScale(resource scalehandlers.Resource) http.HandlerFunc {
	strict := resource
	strict.Store = countedOnly{Store: resource.Store, resource: &resource}
	forAnyone, forBudgets := scalehandlers.GetResource(resource), scalehandlers.GetResource(strict)
	return func(w http.ResponseWriter, req *http.Request) {
		if stock.IsDisruptionController(req) {
			forBudgets(w, req)
		} else {
			forAnyone(w, req)
		}
	}
}

// countedOnly is a store that refuses to return an object that does not say how many pods it should have.
type countedOnly struct {
	scalehandlers.Store
	resource *scalehandlers.Resource
}

// Get implements rest.Getter.
func (s countedOnly) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	parent, err := s.Store.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	if replicas, err := s.resource.Count.Get(parent); replicas != nil || err != nil {
		return parent, err
	}
	if status, err := s.resource.Status(parent); status.Replicas > 0 || err != nil {
		return parent, err
	}
	return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("%s %q has no replica count in its spec or its status, so its size is unknown",
		s.resource.Scope.Resource.GroupResource(), name))
}
