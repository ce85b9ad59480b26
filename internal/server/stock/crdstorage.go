package stock

import (
	"context"
	"net/http"
	"sync"

	genericapiserver "k8s.io/apiserver/pkg/server"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/storage"
)

// CustomResources knows the newest storage that the stock handler has built for each version of each custom
// resource. That handler builds a storage for the first request that it sees, and destroys it seconds after
// the CRD changes.
type CustomResources struct {
	// handler is the stock handler. It is set once the server has been built.
	handler http.Handler
	// definitions is the storage of the CRDs themselves.
	definitions *Storage

	mu      sync.Mutex
	current map[schema.GroupVersionResource]*CustomResource
}

// CustomResource is one storage, with what has been derived from the CRD that it was built for.
type CustomResource struct {
	Resource schema.GroupVersionResource

	all     *CustomResources
	storage *scopeStorage
	destroy func()
	// users counts the stock handler and our requests. It is guarded by CustomResources.mu.
	users int
	// derived maps each *Derived[T] to its *lazy[T].
	derived sync.Map
}

// CustomResources starts to follow the storages of custom resources, unless it has already.
func (s *Server) CustomResources() *CustomResources {
	if s.customResources != nil {
		return s.customResources
	}
	r := &CustomResources{current: map[schema.GroupVersionResource]*CustomResource{}}
	config := s.config.ApiExtensions.GenericConfig
	config.RESTOptionsGetter = tap{getter: config.RESTOptionsGetter, built: func(s *Storage) {
		if s.Resource == apiextensions.Resource("customresourcedefinitions") {
			r.definitions = s
		}
	}}
	config.AdmissionControl = admission.NewChainHandler(scopePlugin{}, config.AdmissionControl)
	s.tapCustomStorage(r.add)
	s.customResources = r
	return r
}

// FilterCustomResources puts a filter in front of the handler of custom resources. The server of built-in
// kinds hands every path that it does not know to that handler.
func (s *Server) FilterCustomResources(filter func(http.Handler) http.Handler) {
	r := s.CustomResources()
	s.routes = append(s.routes, func(kube *genericapiserver.GenericAPIServer) error {
		r.handler = kube.NextDelegate().UnprotectedHandler()
		kube.Handler.NonGoRestfulMux.NotFoundHandler(filter(r.handler))
		return nil
	})
}

// Definition reads the CRD from the watch cache. The stock handler's informer is fed from that cache, so the
// result is at least as new as the CRD that the storage was built for. If it is newer, stock is about to drop
// the storage, and what is derived from the result goes too. The result must not be mutated.
func (c *CustomResource) Definition(ctx context.Context) (*apiextensions.CustomResourceDefinition, error) {
	definitions := c.all.definitions
	key, err := definitions.Key(&apiextensions.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: c.Resource.GroupResource().String()}})
	if err != nil {
		return nil, err
	}
	crd := &apiextensions.CustomResourceDefinition{}
	return crd, definitions.Interface.Get(ctx, key, storage.GetOptions{ResourceVersion: "0", IgnoreNotFound: true}, crd)
}

// add records a new storage, and delays its destruction until our last request on it has ended.
func (r *CustomResources) add(stock *Storage) {
	version := stock.New().GetObjectKind().GroupVersionKind().Version
	c := &CustomResource{Resource: stock.Resource.WithVersion(version), all: r, storage: &scopeStorage{stock.Interface}, destroy: stock.Destroy, users: 1}
	stock.Interface = c.storage
	stock.Destroy = sync.OnceFunc(c.Release)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.current[c.Resource] = c
}

// Lease returns the resource's newest storage, or nil. The caller must release it.
func (r *CustomResources) Lease(resource schema.GroupVersionResource) *CustomResource {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.current[resource]
	if c != nil {
		c.users++
	}
	return c
}

// Release ends a lease.
func (c *CustomResource) Release() {
	r := c.all
	r.mu.Lock()
	c.users--
	unused := c.users == 0
	if unused && r.current[c.Resource] == c {
		delete(r.current, c.Resource)
	}
	r.mu.Unlock()
	if unused {
		c.destroy()
	}
}

// Derived is something that a feature builds once for each storage, and that is dropped with that storage. So
// the feature needs no informer and no eviction.
type Derived[T any] struct {
	// Build may fail, and is then called again on the next use.
	Build func(context.Context, *CustomResource) (T, error)
}

// For returns the value for a storage.
func (d *Derived[T]) For(ctx context.Context, c *CustomResource) (T, error) {
	slot, found := c.derived.Load(d)
	if !found {
		slot, _ = c.derived.LoadOrStore(d, &lazy[T]{})
	}
	l := slot.(*lazy[T])
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.built {
		value, err := d.Build(ctx, c)
		if err != nil {
			return value, err
		}
		l.value, l.built = value, true
	}
	return l.value, nil
}

// lazy is a value that is built on first use. Unlike sync.OnceValues it does not keep an error.
type lazy[T any] struct {
	mu    sync.Mutex
	built bool
	value T
}
