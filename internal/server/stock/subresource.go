package stock

import (
	"net/http"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/metrics"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kube-openapi/pkg/builder3"
	openapiutil "k8s.io/kube-openapi/pkg/util"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// Subresource names a subresource of one version of a resource.
type Subresource struct {
	Of   schema.GroupVersionResource
	Name string
}

// Writers holds the handler of PUT and PATCH for each of some subresources.
type Writers map[Subresource]http.Handler

// ServeWrites takes over the writes to subresources of built-in kinds. Routes, discovery, OpenAPI and reads remain
// the stock server's, and authentication, audit, flow control and authorization come first. newWriters is called
// once the storage of every kind has been built.
func (s *Server) ServeWrites(newWriters func() (Writers, error)) {
	s.FilterRoutes(func() (restful.FilterFunction, error) {
		writers, err := newWriters()
		return writers.filter, err
	})
}

func (w Writers) filter(req *restful.Request, resp *restful.Response, next *restful.FilterChain) {
	if writer := w.match(req); writer != nil {
		writer.ServeHTTP(resp.ResponseWriter, req.Request)
		return
	}
	next.ProcessFilter(req, resp)
}

// match returns nil for a request that none of the writers serves.
func (w Writers) match(req *restful.Request) http.Handler {
	// Filters also run ahead of the 404, 405, 406 or 415 for a request that no route accepts.
	if method := req.Request.Method; method != http.MethodPut && method != http.MethodPatch || req.SelectedRoutePath() == "" {
		return nil
	}
	info, ok := request.RequestInfoFrom(req.Request.Context())
	if !ok {
		return nil
	}
	return w[Subresource{Of: ResourceOf(info), Name: info.Subresource}]
}

// ResourceOf returns the resource that a request addresses. The group and the version belong in every
// key, because a custom resource may be called "deployments" too.
func ResourceOf(info *request.RequestInfo) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
}

// Instrument reports the requests for a subresource in the metrics that the server keeps for every resource.
// deprecated marks them as such, there and in audit events.
func Instrument(scope *handlers.RequestScope, deprecated bool, handler http.HandlerFunc) http.HandlerFunc {
	resource, subresource := scope.Resource, scope.Subresource
	return func(w http.ResponseWriter, req *http.Request) {
		verb := req.Method
		if verb == http.MethodHead {
			verb = http.MethodGet
		}
		metrics.InstrumentHandlerFunc(verb, resource.Group, resource.Version, resource.Resource, subresource,
			"resource", metrics.APIServerComponent, deprecated, "", handler)(w, req)
	}
}

// PatchTypes returns the media types that PATCH accepts. Only built-in kinds have a strategic merge patch.
func PatchTypes(builtIn bool) []string {
	accepted := []string{string(types.JSONPatchType), string(types.MergePatchType)}
	if builtIn {
		accepted = append(accepted, string(types.StrategicMergePatchType))
	}
	accepted = append(accepted, string(types.ApplyYAMLPatchType))
	if utilfeature.DefaultFeatureGate.Enabled(features.CBORServingAndStorage) {
		accepted = append(accepted, string(types.ApplyCBORPatchType))
	}
	return accepted
}

// TypeConverter returns one for built-in kinds. It builds on the server's own OpenAPI, as the main resources'
// FieldManagers do. client-go's copy of the schema is not the same in every list and map type.
func (s *Server) TypeConverter(kinds ...schema.GroupVersionKind) (managedfields.TypeConverter, error) {
	var names []string
	for _, kind := range kinds {
		sample, err := legacyscheme.Scheme.New(kind)
		if err != nil {
			return nil, err
		}
		names = append(names, openapiutil.GetCanonicalTypeName(sample))
	}
	models, err := builder3.BuildOpenAPIDefinitionsForResources(s.Config().OpenAPIV3Config, names...)
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(models, false)
}
