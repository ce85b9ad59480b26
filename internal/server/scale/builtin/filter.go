// Package builtin takes over writes to the /scale of Deployments, ReplicaSets, StatefulSets and
// ReplicationControllers. Routes, discovery, OpenAPI and reads remain the stock server's.
package builtin

import (
	"fmt"
	"net/http"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// Attach puts the endpoints behind the stock routing. So authentication, audit, flow control and
// authorization come first.
func Attach(server *scale.Server) {
	storages := map[schema.GroupResource]*stock.Storage{}
	server.Stock.TapStorage(func(s *stock.Storage) { storages[s.Resource] = s })
	server.Stock.FilterRoutes(func() (restful.FilterFunction, error) { return newFilter(server, storages) })
}

// newFilter serves each kind that the server has built a storage for, so a kind that --runtime-config turns
// off stays off.
func newFilter(server *scale.Server, storages map[schema.GroupResource]*stock.Storage) (restful.FilterFunction, error) {
	typeConverter, err := newTypeConverter(server.Stock.Config().OpenAPIV3Config)
	if err != nil {
		return nil, fmt.Errorf("reading the schemas of the scalable kinds: %w", err)
	}
	endpoints := filter{}
	for _, k := range stock.Workloads {
		resource := k.GroupVersionResource()
		storage, served := storages[resource.GroupResource()]
		if !served {
			continue
		}
		if endpoints[resource], err = newEndpoint(k, server, storage, typeConverter); err != nil {
			return nil, fmt.Errorf("building %s/scale: %w", k.Resource, err)
		}
	}
	return endpoints.serve, nil
}

// filter holds the endpoint of each resource.
type filter map[schema.GroupVersionResource]http.Handler

func (f filter) serve(req *restful.Request, resp *restful.Response, next *restful.FilterChain) {
	if endpoint := f.match(req); endpoint != nil {
		endpoint.ServeHTTP(resp.ResponseWriter, req.Request)
		return
	}
	next.ProcessFilter(req, resp)
}

// match returns the endpoint for a write to /scale, and nil for any other request.
func (f filter) match(req *restful.Request) http.Handler {
	// Filters also run ahead of the 404, 405, 406 or 415 for a request that no route accepts.
	if method := req.Request.Method; method != http.MethodPut && method != http.MethodPatch || req.SelectedRoutePath() == "" {
		return nil
	}
	info, ok := request.RequestInfoFrom(req.Request.Context())
	if !ok || info.Subresource != scalefieldmanager.Subresource {
		return nil
	}
	return f[scale.ResourceOf(info)]
}
