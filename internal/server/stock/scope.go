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

// ScaleScope returns the request scope for the Scales of a resource, but for its hub version and its table
// convertor, which differ between built-in kinds and custom resources.
func (s *Server) ScaleScope(resource schema.GroupVersionResource, namespaced bool, equivalents runtime.EquivalentResourceMapper) handlers.RequestScope {
	scheme := legacyscheme.Scheme
	return handlers.RequestScope{
		Resource:            resource,
		Subresource:         scalefieldmanager.Subresource,
		Kind:                ScaleKind,
		MetaGroupVersion:    metav1.SchemeGroupVersion,
		Namer:               handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !namespaced},
		MaxRequestBodyBytes: s.Config().MaxRequestBodyBytes,
		Authorizer:          s.Config().Authorization.Authorizer,

		// An API group's serializer has CBOR if that gate is on. The scheme's own codecs do not.
		Serializer:               genericapiserver.NewDefaultAPIGroupInfo(ScaleKind.Group, scheme, legacyscheme.ParameterCodec, legacyscheme.Codecs).NegotiatedSerializer,
		ParameterCodec:           legacyscheme.ParameterCodec,
		Creater:                  scheme,
		Typer:                    scheme,
		Defaulter:                scheme,
		Convertor:                scheme,
		UnsafeConvertor:          runtime.UnsafeObjectConvertor(scheme),
		EquivalentResourceMapper: equivalents,
	}
}
