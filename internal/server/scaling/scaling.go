// Package scaling holds what the /scale endpoints of built-in kinds and of custom resources share.
package scaling

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/endpoints/request"
	serverfeatures "k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/registry/generic"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage/turns"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// Kind is the kind that every /scale serves.
var Kind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// Server is the parts of the API server that a /scale endpoint works with.
type Server struct {
	// Config is the stock configuration of the server for built-in kinds.
	Config *genericapiserver.Config
	// Guard watches applies that leave the count out.
	Guard *resetguard.Guard
	// Turns is nil if writers do not take turns.
	Turns *turns.Table
	// ParentAdmission is nil if admission sees only the Scale.
	ParentAdmission admission.Interface
}

// StoreOptions returns the options for a /scale endpoint's own store over a stock storage.
func (s *Server) StoreOptions(stock *storagetap.Storage) generic.RESTOptions {
	if s.Turns == nil {
		return stock.Share(stock.Interface)
	}
	return stock.Share(s.Turns.Storage(stock.Interface, scalefieldmanager.Subresource))
}

// EndpointConfig returns the part of an endpoint's configuration that is the same for all kinds.
// parents creates and converts the parent, and knows the equivalent versions of both it and its Scale.
func (s *Server) EndpointConfig(resource schema.GroupVersionResource, namespaced bool, parent *scalefieldmanager.Parent, parents admission.ObjectInterfaces) scale.Config {
	scheme := legacyscheme.Scheme
	config := scale.Config{
		Parent:     parent,
		Admission:  s.Config.AdmissionControl,
		PatchTypes: []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)},
		Scope: handlers.RequestScope{
			Resource:            resource,
			Subresource:         scalefieldmanager.Subresource,
			Kind:                Kind,
			MetaGroupVersion:    metav1.SchemeGroupVersion,
			Namer:               handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !namespaced},
			MaxRequestBodyBytes: s.Config.MaxRequestBodyBytes,
			Authorizer:          s.Config.Authorization.Authorizer,

			// An API group's serializer has CBOR if that gate is on; the scheme's own codecs do not.
			Serializer:               genericapiserver.NewDefaultAPIGroupInfo(Kind.Group, scheme, legacyscheme.ParameterCodec, legacyscheme.Codecs).NegotiatedSerializer,
			ParameterCodec:           legacyscheme.ParameterCodec,
			Creater:                  scheme,
			Typer:                    scheme,
			Defaulter:                scheme,
			Convertor:                scheme,
			UnsafeConvertor:          runtime.UnsafeObjectConvertor(scheme),
			EquivalentResourceMapper: parents.GetEquivalentResourceMapper(),
		},
		OnRelease: func(ctx context.Context, live, next runtime.Object) error {
			return s.Guard.Review(ctx, resetguard.Workload{Kind: parent.Kind, Count: parent.Count}, live, next)
		},
	}
	if features.Enabled(serverfeatures.CBORServingAndStorage) {
		config.PatchTypes = append(config.PatchTypes, string(types.ApplyCBORPatchType))
	}
	if s.ParentAdmission != nil {
		config.ParentAdmission = &scale.ParentAdmission{Admission: s.ParentAdmission, Objects: parents}
	}
	return config
}

// ResourceOf returns the resource that a request addresses. The group and the version belong in every
// key: a custom resource may be called "deployments" too.
func ResourceOf(info *request.RequestInfo) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
}
