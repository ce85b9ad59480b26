// Package scale holds what the /scale endpoints of all kinds share. The endpoints themselves are built
// in builtin, for the built-in kinds, and in crd, for custom resources. Both use the generic handlers of
// k8s.io/apiserver/pkg/endpoints/handlers/scale. The optional fastpath makes their writes cheaper.
package scale

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/endpoints/request"
	serverfeatures "k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage/turns"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"github.com/truescale/truescale/internal/server/stock"
)

// Server is the parts of the API server that the /scale endpoints work with. All but Stock are optional.
type Server struct {
	Stock *stock.Server
	// Turns queues the writers that race for one object.
	Turns *turns.Table
	// ParentValidators also validate each write as an update of the main resource.
	ParentValidators admission.Interface
	// KeepCount is that of [scalehandlers.WriteOptions], for a parent of any kind.
	KeepCount func(ctx context.Context, kind schema.GroupVersionKind, live, next runtime.Object) (bool, error)
	// NewFastPath returns the fast path for one version of a resource, or nil if it has none.
	NewFastPath func(*scalefieldmanager.Parent, *registry.Store, *apiextensions.JSONSchemaProps) (scalehandlers.FastPath, error)
}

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

// WriteOptions returns the options that are the same for the endpoints of all kinds.
func (s *Server) WriteOptions(parents Parents) (options scalehandlers.WriteOptions, err error) {
	parent := parents.Parent
	options = scalehandlers.WriteOptions{
		Parent:     parent,
		Admission:  s.Stock.Config().AdmissionControl,
		PatchTypes: []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)},
	}
	if utilfeature.DefaultFeatureGate.Enabled(serverfeatures.CBORServingAndStorage) {
		options.PatchTypes = append(options.PatchTypes, string(types.ApplyCBORPatchType))
	}
	if s.ParentValidators != nil {
		options.ParentAdmission = &scalehandlers.ParentAdmission{Admission: s.ParentValidators, Objects: parents.Objects}
	}
	if s.KeepCount != nil {
		options.KeepCount = func(ctx context.Context, live, next runtime.Object) (bool, error) {
			return s.KeepCount(ctx, parent.Kind, live, next)
		}
	}
	if s.NewFastPath != nil {
		options.FastPath, err = s.NewFastPath(parent, parents.Store, parents.Schema)
	}
	return options, err
}

// ResourceOf returns the resource that a request addresses. The group and the version belong in every
// key, because a custom resource may be called "deployments" too.
func ResourceOf(info *request.RequestInfo) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
}
