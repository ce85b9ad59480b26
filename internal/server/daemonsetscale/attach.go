package daemonsetscale

import (
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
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

// Attach adds daemonsets/scale to the server that will be built from config. Call it before
// config.Complete, and call restore once the server chain exists. A server that does not serve
// DaemonSets is left as it is.
func Attach(config *app.Config) (restore func(), err error) {
	server := &config.KubeAPIs.ControlPlane
	if !server.APIResourceConfigSource.ResourceEnabled(daemonSetsResource) {
		return func() {}, nil
	}
	if err := addHooks(server); err != nil {
		return nil, fmt.Errorf("attaching %s: %w", scalePath, err)
	}

	// Only the aggregator's chain runs for a request. The filter goes innermost, so that a write is
	// authenticated, audited and authorized like any other.
	front := config.Aggregator.GenericConfig
	stockChain := front.BuildHandlerChainFunc
	front.BuildHandlerChainFunc = func(api http.Handler, c *genericapiserver.Config) http.Handler {
		return stockChain(withWritesRefused(api, server.Generic.Serializer), c)
	}
	return replaceAppsProvider(server), nil
}

// addHooks starts the background work with the server. The hooks return at once: readiness never
// waits for this work, and a failure in it never stops a server that stock would have started.
func addHooks(server *controlplaneapiserver.Config) error {
	client, err := kubernetes.NewForConfig(server.Generic.LoopbackClientConfig)
	if err != nil {
		return err
	}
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
	// Stock already caches every pod in this informer, to check service account tokens.
	refresher, err := newRefresher(client, server.VersionedInformers.Core().V1().Pods())
	if err != nil {
		return err
	}
	return server.Generic.AddPostStartHook("daemonset-budget-refresher", func(ctx genericapiserver.PostStartHookContext) error {
		go refresher.run(ctx)
		return nil
	})
}
