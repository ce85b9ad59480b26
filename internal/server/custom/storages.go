package custom

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/scale"

	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// Storages knows the newest storage that the stock handler has built for each version of each custom
// resource. The zero value is ready for use.
type Storages struct {
	mu      sync.Mutex
	current map[schema.GroupVersionResource]*entry
}

// entry is one storage, with what has been derived from the CRD that it was built for.
type entry struct {
	resource schema.GroupVersionResource
	stock    *storagetap.Storage
	destroy  func()
	// users counts the stock handler and our requests. It is guarded by Storages.mu.
	users int

	endpoint lazy[scale.Endpoint]
	workload lazy[resetguard.Workload]
}

// Add records a new storage, and delays its destruction until our last request on it has ended.
func (s *Storages) Add(stock *storagetap.Storage) {
	version := stock.New().GetObjectKind().GroupVersionKind().Version
	e := &entry{resource: stock.Resource.WithVersion(version), stock: stock, destroy: stock.Destroy, users: 1}
	stock.Destroy = sync.OnceFunc(func() { s.release(e) })

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		s.current = map[schema.GroupVersionResource]*entry{}
	}
	s.current[e.resource] = e
}

// lease returns the resource's newest storage, or nil. The caller must release it.
func (s *Storages) lease(resource schema.GroupVersionResource) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.current[resource]
	if e != nil {
		e.users++
	}
	return e
}

func (s *Storages) release(e *entry) {
	s.mu.Lock()
	e.users--
	unused := e.users == 0
	if unused && s.current[e.resource] == e {
		delete(s.current, e.resource)
	}
	s.mu.Unlock()

	if unused {
		e.destroy()
	}
}

// lazy is a value that is built on first use. Unlike sync.OnceValues it does not keep an error.
type lazy[T any] struct {
	building sync.Mutex
	built    atomic.Bool
	value    *T
}

func (l *lazy[T]) get(ctx context.Context, build func(context.Context) (*T, error)) (*T, error) {
	if l.built.Load() {
		return l.value, nil
	}
	l.building.Lock()
	defer l.building.Unlock()
	if !l.built.Load() {
		value, err := build(ctx)
		if err != nil {
			return nil, err
		}
		l.value = value
		l.built.Store(true)
	}
	return l.value, nil
}
