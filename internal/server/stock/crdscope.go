package stock

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"k8s.io/apiserver/pkg/registry/generic/registry"

	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"
)

// The stock handler exports nothing of what it builds for a CRD. But it hands the request scope of the
// main resource to admission plugins, and that scope holds the store, the convertor and the defaulter.
// So Scope sends it a request that goes as far as admission and no further:
//
//   - The request is a dry run of a deletion, which is the one write that needs no body and is served
//     whatever the state of the CRD. It names an object that cannot exist.
//   - scopeStorage answers the handler's read of that object, so etcd is not called.
//   - scopePlugin, which is ahead of all other plugins, takes the scope and aborts the handler.
//
// The request passes through no filter and never completes, so no audit event or metric records it.

// scopeKey is the context key under which such a request carries its scopeResult.
type scopeKey struct{}

// scopeResult is what the request has met on its way through the stock handler.
type scopeResult struct {
	storage *scopeStorage
	scope   *handlers.RequestScope
}

// ErrDefinitionChanged means that a CRD changed between two steps of serving one request.
var ErrDefinitionChanged = errors.New("the definition has just changed")

// Scope returns the request scope and the store of the main resource. It returns [ErrDefinitionChanged] if the
// stock handler has moved on to another storage. The namespace must be empty for a cluster-scoped resource,
// and may be any for another.
func (c *CustomResource) Scope(namespace string) (*handlers.RequestScope, *registry.Store, error) {
	var met scopeResult
	ctx := request.WithRequestInfo(context.WithValue(context.Background(), scopeKey{}, &met), &request.RequestInfo{
		IsResourceRequest: true,
		Verb:              "delete",
		APIGroup:          c.Resource.Group,
		APIVersion:        c.Resource.Version,
		Resource:          c.Resource.Resource,
		Namespace:         namespace,
		Name:              "not a valid name",
	})
	// The path only has to lead to the handler for custom resources, which goes by the RequestInfo.
	req := &http.Request{Method: http.MethodDelete, URL: &url.URL{Path: "/apis/", RawQuery: "dryRun=All"}, Header: http.Header{}, Body: http.NoBody}
	serveUntilAborted(c.all.handler, req.WithContext(ctx))

	if met.scope == nil || met.storage != c.storage {
		return nil, nil, ErrDefinitionChanged
	}
	return met.scope, met.scope.TableConvertor.(*customresource.REST).Store, nil
}

func serveUntilAborted(handler http.Handler, req *http.Request) {
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it like this too.
			panic(cause)
		}
	}()
	handler.ServeHTTP(&probeWriter{header: http.Header{}}, req)
}

// scopeStorage is the storage of a custom resource. To the request of Scope, every object exists and is empty.
type scopeStorage struct {
	storage.Interface
}

// Get implements storage.Interface.
func (s *scopeStorage) Get(ctx context.Context, key string, options storage.GetOptions, obj runtime.Object) error {
	if met, ok := ctx.Value(scopeKey{}).(*scopeResult); ok {
		met.storage = s
		return nil
	}
	return s.Interface.Get(ctx, key, options, obj)
}

// scopePlugin ends the request of Scope, and lets every other request pass.
type scopePlugin struct{}

var _ admission.MutationInterface = scopePlugin{}

// Handles implements admission.Interface.
func (scopePlugin) Handles(operation admission.Operation) bool { return operation == admission.Delete }

// Admit implements admission.MutationInterface.
func (scopePlugin) Admit(ctx context.Context, _ admission.Attributes, objects admission.ObjectInterfaces) error {
	if met, ok := ctx.Value(scopeKey{}).(*scopeResult); ok {
		met.scope = objects.(*handlers.RequestScope)
		panic(http.ErrAbortHandler)
	}
	return nil
}
