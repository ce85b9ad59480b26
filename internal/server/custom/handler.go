package custom

import (
	"context"
	"fmt"
	"net/http"

	extensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/conversion"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/scaling"
)

type handler struct {
	server     *scaling.Server
	storages   *Storages
	stock      http.Handler
	crds       crdclient.CustomResourceDefinitionInterface
	converters *conversion.CRConverterFactory
}

// NewHandler returns a handler that serves custom resources' /scale, and passes all else to stock, the
// handler of the server that config describes.
func NewHandler(server *scaling.Server, config *extensions.Config, storages *Storages, stock http.Handler) (http.Handler, error) {
	client, err := crdclient.NewForConfig(config.GenericConfig.LoopbackClientConfig)
	if err != nil {
		return nil, err
	}
	converters, err := conversion.NewCRConverterFactory(config.ExtraConfig.ServiceResolver, config.ExtraConfig.AuthResolverWrapper)
	if err != nil {
		return nil, err
	}
	return &handler{server: server, storages: storages, stock: stock, crds: client.CustomResourceDefinitions(), converters: converters}, nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	info, ok := request.RequestInfoFrom(req.Context())
	switch {
	case !ok || !info.IsResourceRequest:
	case info.Subresource == scalefieldmanager.Subresource && (info.Verb == "get" || info.Verb == "update" || info.Verb == "patch"):
		h.serveScale(w, req, info)
		return
	case info.Subresource == "" && info.Verb == "patch":
		w, req = resetguard.WatchMain(w, req, func(ctx context.Context) (*resetguard.Workload, error) {
			return h.workload(ctx, scaling.ResourceOf(info))
		})
	}
	h.stock.ServeHTTP(w, req)
}

func (h *handler) serveScale(w http.ResponseWriter, req *http.Request, info *request.RequestInfo) {
	if !served(h.stock, w, req, info) {
		return
	}
	resource := scaling.ResourceOf(info)
	err := h.withStorage(resource, func(e *entry) error {
		endpoint, err := e.endpoint.get(req.Context(), func(ctx context.Context) (*scale.Endpoint, error) {
			d, err := h.definition(ctx, resource)
			if err != nil {
				return nil, err
			}
			if d.scale() == nil {
				return nil, apierrors.NewNotFound(resource.GroupResource(), info.Name)
			}
			return h.newEndpoint(d, e.stock)
		})
		if err == nil {
			endpoint.ServeHTTP(resetguard.WatchScale(w, req))
		}
		return err
	})
	if err != nil {
		responsewriters.ErrorNegotiated(err, extensions.Codecs, resource.GroupVersion(), w, req)
	}
}

// workload returns nil for a resource without a scale subresource.
func (h *handler) workload(ctx context.Context, resource schema.GroupVersionResource) (workload *resetguard.Workload, err error) {
	err = h.withStorage(resource, func(e *entry) (err error) {
		workload, err = e.workload.get(ctx, func(ctx context.Context) (*resetguard.Workload, error) {
			d, err := h.definition(ctx, resource)
			if err != nil || d.scale() == nil {
				return nil, err
			}
			return &resetguard.Workload{Kind: d.kind(), Count: d.count()}, nil
		})
		return err
	})
	return workload, err
}

// withStorage calls use with a lease on the resource's storage.
func (h *handler) withStorage(resource schema.GroupVersionResource, use func(*entry) error) error {
	e := h.storages.lease(resource)
	if e == nil {
		// Stock served the resource a moment ago, and has dropped its storage since.
		return apierrors.NewTooManyRequests(fmt.Sprintf("the definition of %s has just changed; try again", resource.GroupResource()), 1)
	}
	defer h.storages.release(e)
	return use(e)
}

// definition reads the resource's CRD. That is at least as new as the CRD of the stock storage. If it
// is newer, stock is about to drop the storage, and what is built from it goes too.
func (h *handler) definition(ctx context.Context, resource schema.GroupVersionResource) (definition, error) {
	crd, err := h.crds.Get(ctx, resource.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return definition{}, err
	}
	return newDefinition(crd, resource.Version), nil
}
