package server

import (
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apiserver/pkg/admission"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage/turns"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/daemonsetscale"
	"github.com/truescale/truescale/internal/server/overrides"
	"github.com/truescale/truescale/internal/server/policyschema"
	"github.com/truescale/truescale/internal/server/resetguard"
	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/scale/crd"
	"github.com/truescale/truescale/internal/server/scale/fastpath"
	"github.com/truescale/truescale/internal/server/storagetap"
	"github.com/truescale/truescale/internal/server/writetap"
)

// NewAdmissionPlugins returns the registry of the stock admission plugins. It is needed before the flags
// are parsed, so its gate is read only when the plugins are built.
func NewAdmissionPlugins() *admission.Plugins {
	return policyschema.NewPlugins(func() bool { return features.Enabled(features.ScaleFieldManager) })
}

// New returns the server chain for opts, with every feature whose gate is on.
func New(opts options.CompletedOptions) (*aggregator.APIAggregator, error) {
	endpoints := &scale.Server{}
	if features.Enabled(features.ScaleParentAdmission) {
		endpoints.ParentValidators = scale.CollectValidators(opts.Admission.GenericAdmission)
	}
	config, err := app.NewConfig(opts)
	if err != nil {
		return nil, err
	}
	kube, build := config.KubeAPIs.ControlPlane.Generic, builder(buildStock)
	endpoints.Config = kube

	if features.Enabled(features.DaemonSetScale) {
		build = func(config *app.Config) (*aggregator.APIAggregator, error) {
			return daemonsetscale.Build(config, buildStock)
		}
	}
	if features.Enabled(features.WriteTurns) {
		endpoints.Turns = &turns.Table{}
		takeTurnsOnClaims(kube, endpoints.Turns)
	}
	if features.Enabled(features.ScaleFastPath) {
		endpoints.NewFastPath = fastpath.New
	}

	// The next two features follow the storage of custom resources, and watch the requests of writes.
	customs := sync.OnceValue(func() *crd.Resources { return crd.Tap(config.ApiExtensions) })
	var watchers []writetap.Watcher
	if features.Enabled(features.ReplicaOverrideReports) {
		reporter, err := overrides.Attach(config, scalableKinds{customs()})
		if err != nil {
			return nil, err
		}
		admitFirst(config, reporter.Plugin())
		watchers = append(watchers, reporter.Watch)
	}
	if features.Enabled(features.ScaleFieldManager) {
		guard := &resetguard.Guard{CountOf: scalableKinds{customs()}.CountOf}
		if features.Enabled(features.KeepAutoscaledReplicas) {
			if guard.Autoscalers, err = autoscalingclient.NewForConfig(kube.LoopbackClientConfig); err != nil {
				return nil, err
			}
		}
		admitFirst(config, guard.Plugin())
		watchers = append(watchers, guard.Watch)
		endpoints.OnRelease = guard.Review
		build = withScaleEndpoints(build, endpoints, customs())
	}
	// Every request enters through the filters of the aggregator.
	writetap.Attach(&config.Aggregator.GenericConfig.Config, watchers...)
	return build(config)
}

// admitFirst puts a plugin before those that the servers of built-in kinds and of custom resources have so far.
func admitFirst(config *app.Config, plugin admission.Interface) {
	for _, server := range []*genericapiserver.Config{config.KubeAPIs.ControlPlane.Generic, &config.ApiExtensions.GenericConfig.Config} {
		server.AdmissionControl = admission.NewChainHandler(plugin, server.AdmissionControl)
	}
}

// takeTurnsOnClaims queues the racing writers of a ResourceClaim's status, where its consumers are reserved.
func takeTurnsOnClaims(config *genericapiserver.Config, table *turns.Table) {
	claims := resourcev1.Resource("resourceclaims")
	config.RESTOptionsGetter = storagetap.Tap(config.RESTOptionsGetter, func(s *storagetap.Storage) {
		if s.Resource == claims {
			s.Interface = table.Storage(s.Interface, "status")
		}
	})
}
