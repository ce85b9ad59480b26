package daemonsetscale

import (
	"fmt"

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

// replaceAppsProvider has appsProvider install the apps group. Upstream's list of providers can be
// added to but not changed, so the stock provider in it is told that its group is switched off. The
// order of discovery does not move: it comes from the aggregator's priorities, not from this list.
//
// The list is extended through a global, which restore puts back.
func replaceAppsProvider(server *controlplaneapiserver.Config) (restore func()) {
	provider := appsProvider{served: server.APIResourceConfigSource}
	server.APIResourceConfigSource = withoutApps{provider.served}

	previous := controlplane.AdditionalStorageProvidersForTests
	controlplane.AdditionalStorageProvidersForTests = func(client *kubernetes.Clientset) []controlplaneapiserver.RESTStorageProvider {
		providers := []controlplaneapiserver.RESTStorageProvider{provider}
		if previous != nil {
			providers = append(providers, previous(client)...)
		}
		return providers
	}
	return func() { controlplane.AdditionalStorageProvidersForTests = previous }
}

// withoutApps hides the apps group from the stock provider. It still tells what the user enabled
// explicitly, which is what the check against the emulated version asks.
type withoutApps struct {
	serverstorage.APIResourceConfigSource
}

func (s withoutApps) ResourceEnabled(resource schema.GroupVersionResource) bool {
	return resource.Group != daemonSetsResource.Group && s.APIResourceConfigSource.ResourceEnabled(resource)
}

// appsProvider provides the stock apps group, plus daemonsets/scale.
type appsProvider struct {
	appsrest.StorageProvider

	// served is what --runtime-config asks for, with the apps group not hidden.
	served serverstorage.APIResourceConfigSource
}

func (p appsProvider) NewRESTStorage(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (genericapiserver.APIGroupInfo, error) {
	group, err := p.StorageProvider.NewRESTStorage(p.served, options)
	if err != nil {
		return group, err
	}
	resources := group.VersionedResourcesStorageMap[daemonSetsResource.Version]
	parent := resources[daemonSetsResource.Resource]
	daemonSets, ok := parent.(*daemonsetstorage.REST)
	if !ok {
		return group, fmt.Errorf("cannot serve %s from storage of type %T; start with --feature-gates=DaemonSetScale=false", scalePath, parent)
	}
	resources[scalePath] = scaleREST{daemonSets: daemonSets}
	return group, nil
}
