package stock

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/registry/rest"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/controlplane"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	daemonsetstorage "k8s.io/kubernetes/pkg/registry/apps/daemonset/storage"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
)

// AddDaemonSetSubresource serves one more subresource of DaemonSets, with routes, discovery and OpenAPI.
func (s *Server) AddDaemonSetSubresource(name string, newStorage func(*daemonsetstorage.REST) rest.Storage) {
	s.apps = &appsProvider{subresource: name, newStorage: newStorage}
}

// install makes the provider install the apps group. We can add to Kubernetes' list of
// storage providers, but cannot remove the stock provider from it, so that one is told that its group is
// switched off. The order of the groups in discovery stays the same, because it comes from the
// aggregator's priorities and not from this list.
//
// The list is extended through a global variable, and restore gives that its previous value.
func (p *appsProvider) install(server *controlplaneapiserver.Config) (restore func()) {
	p.served = server.APIResourceConfigSource
	server.APIResourceConfigSource = withoutApps{p.served}

	previous := controlplane.AdditionalStorageProvidersForTests
	controlplane.AdditionalStorageProvidersForTests = func(client *kubernetes.Clientset) []controlplaneapiserver.RESTStorageProvider {
		providers := []controlplaneapiserver.RESTStorageProvider{p}
		if previous != nil {
			providers = append(providers, previous(client)...)
		}
		return providers
	}
	return func() { controlplane.AdditionalStorageProvidersForTests = previous }
}

// withoutApps hides the apps group from the stock provider. Its other methods still report what the user
// has enabled explicitly, which the server needs when it checks resources against --emulated-version.
type withoutApps struct {
	serverstorage.APIResourceConfigSource
}

func (s withoutApps) ResourceEnabled(resource schema.GroupVersionResource) bool {
	return resource.Group != appsv1.GroupName && s.APIResourceConfigSource.ResourceEnabled(resource)
}

// appsProvider provides the stock apps group, plus a subresource of DaemonSets.
type appsProvider struct {
	appsrest.StorageProvider

	// served says which resources --runtime-config enables, including those of the apps group.
	served serverstorage.APIResourceConfigSource

	subresource string
	newStorage  func(*daemonsetstorage.REST) rest.Storage
}

func (p *appsProvider) NewRESTStorage(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (genericapiserver.APIGroupInfo, error) {
	group, err := p.StorageProvider.NewRESTStorage(p.served, options)
	if err != nil {
		return group, err
	}
	resources := group.VersionedResourcesStorageMap[appsv1.SchemeGroupVersion.Version]
	parent := resources["daemonsets"]
	daemonSets, ok := parent.(*daemonsetstorage.REST)
	if !ok {
		return group, fmt.Errorf("cannot serve daemonsets/%s from storage of type %T; start with --feature-gates=DaemonSetScale=false", p.subresource, parent)
	}
	resources["daemonsets/"+p.subresource] = p.newStorage(daemonSets)
	return group, nil
}
