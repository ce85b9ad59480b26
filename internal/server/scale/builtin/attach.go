// Package builtin takes over writes to the /scale of Deployments, ReplicaSets, StatefulSets and
// ReplicationControllers. Routes, discovery, OpenAPI and reads remain the stock server's.
package builtin

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// Attach puts the endpoints behind the stock routing.
func Attach(server *scale.Server) {
	storages := map[schema.GroupResource]*stock.Storage{}
	server.Stock.TapStorage(func(s *stock.Storage) { storages[s.Resource] = s })
	server.Stock.ServeWrites(func() (stock.Writers, error) { return newWriters(server, storages) })
}

// newWriters serves each kind that the server has built a storage for, so a kind that --runtime-config turns
// off stays off.
func newWriters(server *scale.Server, storages map[schema.GroupResource]*stock.Storage) (stock.Writers, error) {
	var kinds []schema.GroupVersionKind
	for _, k := range stock.Workloads {
		kinds = append(kinds, k.GroupVersionKind)
	}
	typeConverter, err := server.Stock.TypeConverter(kinds...)
	if err != nil {
		return nil, fmt.Errorf("reading the schemas of the scalable kinds: %w", err)
	}
	writers := stock.Writers{}
	for _, k := range stock.Workloads {
		subresource := stock.Subresource{Of: k.GroupVersionResource(), Name: scalefieldmanager.Subresource}
		storage, served := storages[subresource.Of.GroupResource()]
		if !served {
			continue
		}
		if writers[subresource], err = newEndpoint(k, server, storage, typeConverter); err != nil {
			return nil, fmt.Errorf("building %s/scale: %w", k.Resource, err)
		}
	}
	return writers, nil
}
