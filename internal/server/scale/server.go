// Package scale holds what the /scale endpoints of all kinds share. The endpoints themselves are built
// in builtin, for the built-in kinds, and in crd, for custom resources. Both use the generic handlers of
// k8s.io/apiserver/pkg/endpoints/handlers/scale.
//
// Those handlers write through a Store and a Tracker. Each optional feature wraps or replaces one of the two, for
// one request: the fast path (fastpath), admission on the parent (parentadmission.go), and keeping (keepcount.go).
package scale

import (
	"context"
	"net/http"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage/turns"

	"github.com/truescale/truescale/internal/server/stock"
)

// Server is the parts of the API server that the /scale endpoints work with. All but Stock are optional.
type Server struct {
	Stock *stock.Server
	// Turns queues the writers that race for one object.
	Turns *turns.Table
	// ParentValidators also validate each write as an update of the main resource.
	ParentValidators admission.Interface
	// KeepCount is asked in each attempt of an apply that gives no value for the replica count. next is the
	// parent that the apply would yield, conflicts aside. If the answer is true, the count stays as it is in
	// live. KeepCount must mutate neither.
	KeepCount func(ctx context.Context, kind schema.GroupVersionKind, live, next runtime.Object) (bool, error)
	// NewFastPath returns the fast path for one version of a resource, or nil if it has none.
	NewFastPath func(*scalefieldmanager.Parent, *registry.Store, *apiextensions.JSONSchemaProps) (FastPath, error)
}

// FastPath returns a cheaper Store and Tracker for one request. They must store the same object and give the same
// answer as the store and the Parent that it was built from.
type FastPath func() (scalehandlers.Store, scalefieldmanager.Tracker)

// Parents describes the objects of one version of a scalable resource.
type Parents struct {
	// Parent tracks the owners of their replica count.
	Parent *scalefieldmanager.Parent
	// Store has the strategy of the main resource.
	Store *registry.Store
	// Objects creates and converts them, and knows the equivalent versions of both them and their Scale.
	Objects admission.ObjectInterfaces
	// Schema is set for a custom resource whose unknown fields are pruned. It must not be mutated.
	Schema *apiextensions.JSONSchemaProps
}

// WithTurns returns a store like the given one, in which racing writers take turns if the server has them.
func (s *Server) WithTurns(store *registry.Store) *registry.Store {
	if s.Turns == nil {
		return store
	}
	queued := *store
	queued.Storage.Storage = s.Turns.Storage(store.Storage.Storage, scalefieldmanager.Subresource)
	return &queued
}

// Writer returns the handler of PUT and PATCH. It calls newHandler for each request, with the resource's Store and
// with the Tracker and the Admission of the options filled in.
func (s *Server) Writer(parents Parents, resource scalehandlers.Resource, options scalehandlers.WriteOptions,
	newHandler func(scalehandlers.Resource, scalehandlers.WriteOptions) http.HandlerFunc) (_ http.HandlerFunc, err error) {
	// The handler must not keep the schema alive.
	parent, objects := parents.Parent, parents.Objects
	resource.Store, options.Tracker, options.Admission = parents.Store, parent, s.Stock.Config().AdmissionControl
	var fastPath FastPath
	if s.NewFastPath != nil {
		if fastPath, err = s.NewFastPath(parent, parents.Store, parents.Schema); err != nil {
			return nil, err
		}
	}

	return func(w http.ResponseWriter, req *http.Request) {
		resource, options := resource, options
		if fastPath != nil {
			resource.Store, options.Tracker = fastPath()
		}
		if validator, ok := s.ParentValidators.(admission.ValidationInterface); ok {
			resource.Store = admittingStore{Store: resource.Store, validator: validator, objects: objects, kind: parent.Kind, resource: resource.Scope.Resource}
		}
		if s.KeepCount != nil {
			options.Tracker = keepingTracker{Tracker: options.Tracker, count: parent.Count, keeps: func(live, next runtime.Object) (bool, error) {
				return s.KeepCount(req.Context(), parent.Kind, live, next)
			}}
		}
		newHandler(resource, options)(w, req)
	}, nil
}
