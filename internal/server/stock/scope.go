package stock

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// ScaleKind is the kind that every /scale serves.
var ScaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// ScaleScope is [Server.Scope] for the Scales of a resource.
func (s *Server) ScaleScope(resource schema.GroupVersionResource, namespaced bool, equivalents runtime.EquivalentResourceMapper) handlers.RequestScope {
	return s.Scope(Subresource{Of: resource, Name: scalefieldmanager.Subresource}, ScaleKind, namespaced, equivalents)
}

// Scope returns the request scope of a subresource that serves a built-in kind, but for its hub version, its table
// convertor and its FieldManager.
func (s *Server) Scope(subresource Subresource, kind schema.GroupVersionKind, namespaced bool, equivalents runtime.EquivalentResourceMapper) handlers.RequestScope {
	scheme := legacyscheme.Scheme
	return handlers.RequestScope{
		Resource:            subresource.Of,
		Subresource:         subresource.Name,
		Kind:                kind,
		MetaGroupVersion:    metav1.SchemeGroupVersion,
		Namer:               handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !namespaced},
		MaxRequestBodyBytes: s.Config().MaxRequestBodyBytes,
		Authorizer:          s.Config().Authorization.Authorizer,

		// An API group's serializer has CBOR if that gate is on. The scheme's own codecs do not.
		Serializer:               genericapiserver.NewDefaultAPIGroupInfo(kind.Group, scheme, legacyscheme.ParameterCodec, legacyscheme.Codecs).NegotiatedSerializer,
		ParameterCodec:           legacyscheme.ParameterCodec,
		Creater:                  scheme,
		Typer:                    scheme,
		Defaulter:                scheme,
		Convertor:                scheme,
		UnsafeConvertor:          runtime.UnsafeObjectConvertor(scheme),
		EquivalentResourceMapper: equivalents,
	}
}
