package daemonsetscale

import (
	"github.com/emicklei/go-restful/v3"
	"k8s.io/apiserver/pkg/registry/rest"
	daemonsetstorage "k8s.io/kubernetes/pkg/registry/apps/daemonset/storage"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"

	"github.com/truescale/truescale/internal/server/stock"
)

const (
	subresource = "scale"

	// scalePath names the subresource in storage maps, discovery and RBAC rules.
	scalePath = "daemonsets/" + subresource
)

var (
	daemonSetsResource   = appsv1.SchemeGroupVersion.WithResource("daemonsets")
	budgetsResource      = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	clusterRolesResource = rbacv1.SchemeGroupVersion.WithResource("clusterroles")
)

// Attach adds daemonsets/scale to a server. A server that does not serve DaemonSets is left as it is.
func Attach(server *stock.Server) error {
	if !server.ControlPlane().APIResourceConfigSource.ResourceEnabled(daemonSetsResource) {
		return nil
	}
	client, err := kubernetes.NewForConfig(server.ControlPlane().Generic.LoopbackClientConfig)
	if err != nil {
		return err
	}
	pods, err := addBackgroundWork(server.ControlPlane(), client)
	if err != nil {
		return err
	}
	podLister := server.ControlPlane().VersionedInformers.Core().V1().Pods().Lister()
	server.AddDaemonSetSubresource(subresource, func(daemonSets *daemonsetstorage.REST) rest.Storage {
		return scaleREST{daemonSets: daemonSets, pods: pods, podLister: podLister, budgets: client.PolicyV1()}
	})
	server.FilterRoutes(func() (restful.FilterFunction, error) { return refuseWrites(server.Config().Serializer), nil })
	return nil
}

// addBackgroundWork arranges for the census of pods, the roles and the refresher to start with the server.
func addBackgroundWork(server *controlplaneapiserver.Config, client kubernetes.Interface) (*census, error) {
	// The stock server already caches every pod and Node in these informers, to check service account tokens.
	informers := server.VersionedInformers.Core().V1()
	pods, err := newCensus(client.CoreV1(), informers.Pods().Informer(), informers.Nodes().Informer())
	if err != nil {
		return nil, err
	}
	return pods, addHooks(server, client, pods)
}

// addHooks adds post-start hooks that return at once. So readiness never waits for their work, and a
// failure in it never stops a server that would have started without this feature.
func addHooks(server *controlplaneapiserver.Config, client kubernetes.Interface, pods *census) error {
	served := server.APIResourceConfigSource

	usesRBAC := !server.Generic.DisabledPostStartHooks.Has(rbacrest.PostStartHookName)
	if usesRBAC && served.ResourceEnabled(clusterRolesResource) {
		err := server.Generic.AddPostStartHook("daemonset-scale-roles", func(ctx genericapiserver.PostStartHookContext) error {
			go ensureRoles(ctx, client.RbacV1().ClusterRoles())
			return nil
		})
		if err != nil {
			return err
		}
	}

	if !served.ResourceEnabled(budgetsResource) {
		return nil
	}
	refresher, err := newRefresher(client, server.VersionedInformers.Core().V1().Pods().Lister(), pods)
	if err != nil {
		return err
	}
	return server.Generic.AddPostStartHook("daemonset-budget-refresher", func(ctx genericapiserver.PostStartHookContext) error {
		go refresher.run(ctx)
		return nil
	})
}
