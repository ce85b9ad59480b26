package crd

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	extensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// maxTries is how often a request starts again because its CRD changed.
const maxTries = 3

type handler struct {
	server    *scale.Server
	resources *stock.CustomResources
	// next is the stock handler, which gets every request but those for /scale.
	next http.Handler

	reader, writer stock.Derived[http.Handler]
}

// Attach puts the endpoints in front of the stock handler of custom resources.
func Attach(server *scale.Server) {
	h := &handler{server: server, resources: server.Stock.CustomResources()}
	h.reader.Build, h.writer.Build = fromStock(h.newReader), fromStock(h.newWriter)
	server.Stock.FilterCustomResources(func(next http.Handler) http.Handler {
		h.next = next
		return h
	})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	info, ok := request.RequestInfoFrom(req.Context())
	if !ok || !info.IsResourceRequest || info.Subresource != scalefieldmanager.Subresource ||
		info.Verb != "get" && info.Verb != "update" && info.Verb != "patch" {
		h.next.ServeHTTP(w, req)
		return
	}

	err := stock.ErrDefinitionChanged
	for try := 0; try < maxTries && errors.Is(err, stock.ErrDefinitionChanged); try++ {
		err = h.serveScale(w, req, info)
	}
	resource := stock.ResourceOf(info)
	if errors.Is(err, stock.ErrDefinitionChanged) {
		err = apierrors.NewTooManyRequests(fmt.Sprintf("the definition of %s has just changed; try again", resource.GroupResource()), 1)
	}
	if err != nil {
		responsewriters.ErrorNegotiated(err, extensions.Codecs, resource.GroupVersion(), w, req)
	}
}

// serveScale either answers the request, or returns an error and leaves the request untouched.
func (h *handler) serveScale(w http.ResponseWriter, req *http.Request, info *request.RequestInfo) error {
	if !h.resources.ServesScale(w, req, info) {
		return nil
	}
	resource := h.resources.Lease(stock.ResourceOf(info))
	if resource == nil {
		return stock.ErrDefinitionChanged
	}
	defer resource.Release()

	derived := &h.writer
	if info.Verb == "get" {
		derived = &h.reader
	}
	endpoint, err := derived.For(req.Context(), resource)
	if err == nil {
		endpoint.ServeHTTP(w, req)
	}
	return err
}

// fromStock returns a function that calls newEndpoint with what the stock handler has for a resource.
func fromStock(newEndpoint func(definition, mainResource) (http.Handler, error)) func(context.Context, *stock.CustomResource) (http.Handler, error) {
	return func(ctx context.Context, resource *stock.CustomResource) (http.Handler, error) {
		info, _ := request.RequestInfoFrom(ctx)
		crd, err := resource.Definition(ctx)
		if err != nil {
			return nil, err
		}
		d := newDefinition(crd, resource.Resource.Version)
		if d.scale == nil {
			// The CRD is newer than the one that stock has just answered from.
			return nil, apierrors.NewNotFound(resource.Resource.GroupResource(), info.Name)
		}
		scope, store, err := resource.Scope(info.Namespace)
		if err != nil {
			return nil, err
		}
		endpoint, err := newEndpoint(d, mainResource{RequestScope: scope, store: store})
		if err != nil {
			return nil, fmt.Errorf("cannot serve the scale subresource of %s: %w", crd.Name, err)
		}
		return endpoint, nil
	}
}
