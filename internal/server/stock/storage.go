package stock

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// Storage is the storage that the server has built for one resource.
type Storage struct {
	Resource  schema.GroupResource
	Interface storage.Interface
	// Key returns the storage key of an object.
	Key func(runtime.Object) (string, error)
	// New returns an empty object of the version that Interface decodes to.
	New func() runtime.Object
	// Destroy is called by the server when it is done with the storage.
	Destroy factory.DestroyFunc

	options generic.RESTOptions
}

// TapStorage calls built with the storage of each built-in resource, before the server uses it. built may replace
// the storage's Interface and Destroy, or share it, which avoids a second watch cache and etcd client.
func (s *Server) TapStorage(built func(*Storage)) {
	s.Config().RESTOptionsGetter = tap{getter: s.Config().RESTOptionsGetter, built: built}
}

// tapCustomStorage is TapStorage for custom resources, whose storages come and go while the server runs.
func (s *Server) tapCustomStorage(built func(*Storage)) {
	config := &s.config.ApiExtensions.ExtraConfig
	config.CRDRESTOptionsGetter = tap{getter: config.CRDRESTOptionsGetter, built: built}
}

type tap struct {
	getter generic.RESTOptionsGetter
	built  func(*Storage)
}

func (t tap) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := t.getter.GetRESTOptions(resource, example)
	if err != nil {
		return options, err
	}
	tapped := options
	tapped.Decorator = func(config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error),
		newObject, newList func() runtime.Object, attrs storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		backend, destroy, err := options.Decorator(config, prefix, key, newObject, newList, attrs, triggers, indexers)
		if err != nil {
			return nil, nil, err
		}
		s := &Storage{Resource: resource, Interface: backend, Key: key, New: newObject, Destroy: destroy, options: options}
		t.built(s)
		return s.Interface, s.Destroy, nil
	}
	return tapped, nil
}

// Share returns options with which a second registry store uses this storage. That store neither
// destroys the storage nor counts its objects a second time.
func (s *Storage) Share() generic.RESTOptions {
	options := s.options
	options.CountMetricPollPeriod = 0
	options.Decorator = func(*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error),
		func() runtime.Object, func() runtime.Object, storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		return s.Interface, func() {}, nil
	}
	return options
}
