package server

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage/turns"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/builtin"
	"github.com/truescale/truescale/internal/server/custom"
	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/scaling"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// scaleAttachment is what the /scale endpoints collect while the stock server is built.
type scaleAttachment struct {
	config   *app.Config
	server   scaling.Server
	builtins map[schema.GroupResource]*storagetap.Storage
	customs  custom.Storages
}

// prepareScale changes config so that the /scale endpoints can be installed in the server built from it.
func prepareScale(config *app.Config, table *turns.Table, parentValidators validators) (*scaleAttachment, error) {
	kube, extensions := config.KubeAPIs.ControlPlane.Generic, config.ApiExtensions
	a := &scaleAttachment{
		config:   config,
		server:   scaling.Server{Config: kube, Guard: &resetguard.Guard{}, Turns: table},
		builtins: map[schema.GroupResource]*storagetap.Storage{},
	}
	if features.Enabled(features.ScaleParentAdmission) {
		a.server.ParentAdmission = admission.NewChainHandler(parentValidators...)
	}
	if features.Enabled(features.KeepAutoscaledReplicas) {
		client, err := autoscalingclient.NewForConfig(kube.LoopbackClientConfig)
		if err != nil {
			return nil, err
		}
		a.server.Guard.Autoscalers = client
	}

	kube.RESTOptionsGetter = storagetap.Tap(kube.RESTOptionsGetter, func(s *storagetap.Storage) { a.builtins[s.Resource] = s })
	extensions.ExtraConfig.CRDRESTOptionsGetter = storagetap.Tap(extensions.ExtraConfig.CRDRESTOptionsGetter, a.customs.Add)
	kube.AdmissionControl = a.server.Guard.Ahead(kube.AdmissionControl)
	extensions.GenericConfig.AdmissionControl = a.server.Guard.Ahead(extensions.GenericConfig.AdmissionControl)
	return a, nil
}

// install puts the endpoints behind the stock routing. So authentication, audit, flow control and
// authorization come first, and an APIService that shadows a group still gets its requests.
func (a *scaleAttachment) install(chain *aggregator.APIAggregator) error {
	kube := chain.GenericAPIServer.NextDelegate().(*genericapiserver.GenericAPIServer)

	filter, err := builtin.NewFilter(&a.server, a.builtins)
	if err != nil {
		return err
	}
	kube.Handler.GoRestfulContainer.Filter(filter)

	// What the server for built-in kinds does not know, it hands to the one for custom resources.
	handler, err := custom.NewHandler(&a.server, a.config.ApiExtensions, &a.customs, kube.NextDelegate().UnprotectedHandler())
	if err != nil {
		return err
	}
	kube.Handler.NonGoRestfulMux.NotFoundHandler(handler)
	return nil
}
