// Package builtin takes over writes to the /scale of Deployments, ReplicaSets, StatefulSets and
// ReplicationControllers. Routes, discovery, OpenAPI and reads stay the stock server's.
package builtin

import (
	"fmt"
	"net/http"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/scaling"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// NewFilter returns a filter for the stock server's route container. It serves each kind that the
// server has built a storage for, so a kind that --runtime-config turns off stays off.
func NewFilter(server *scaling.Server, storages map[schema.GroupResource]*storagetap.Storage) (restful.FilterFunction, error) {
	typeConverter, err := newTypeConverter(server.Config.OpenAPIV3Config)
	if err != nil {
		return nil, fmt.Errorf("reading the schemas of the scalable kinds: %w", err)
	}
	f := filter{}
	for _, k := range kinds {
		resource := k.groupVersionResource()
		stock, served := storages[resource.GroupResource()]
		if !served {
			continue
		}
		endpoint, err := k.newEndpoint(server, stock, typeConverter)
		if err != nil {
			return nil, fmt.Errorf("building %s/scale: %w", k.resource, err)
		}
		f[resource] = routes{scale: endpoint, workload: &resetguard.Workload{Kind: k.GroupVersionKind, Count: k.count}}
	}
	return f.serve, nil
}

type filter map[schema.GroupVersionResource]routes

type routes struct {
	scale    http.Handler
	workload *resetguard.Workload
}

func (f filter) serve(req *restful.Request, resp *restful.Response, stock *restful.FilterChain) {
	r, subresource, ok := f.match(req)
	switch {
	case ok && subresource == scalefieldmanager.Subresource:
		r.scale.ServeHTTP(resetguard.WatchScale(resp.ResponseWriter, req.Request))
		return
	case ok && subresource == "":
		resp.ResponseWriter, req.Request = resetguard.WatchMain(resp.ResponseWriter, req.Request, r.workload.Lookup)
	}
	stock.ProcessFilter(req, resp)
}

// match finds the kind that a PUT or PATCH is for.
func (f filter) match(req *restful.Request) (r routes, subresource string, ok bool) {
	// Filters also run ahead of the 404, 405, 406 or 415 for a request that no route accepts.
	if method := req.Request.Method; method != http.MethodPut && method != http.MethodPatch || req.SelectedRoutePath() == "" {
		return routes{}, "", false
	}
	info, ok := request.RequestInfoFrom(req.Request.Context())
	if !ok {
		return routes{}, "", false
	}
	r, ok = f[scaling.ResourceOf(info)]
	return r, info.Subresource, ok
}
