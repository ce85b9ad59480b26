// Package server builds the stock kube-apiserver and attaches truescale's changes to it. A change whose
// gate is off leaves nothing behind in the server.
package server

import (
	resourcev1 "k8s.io/api/resource/v1"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage/turns"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/daemonsetscale"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// New returns the server chain for opts, with every change whose gate is on.
func New(opts options.CompletedOptions) (*aggregator.APIAggregator, error) {
	var parentValidators validators
	if features.Enabled(features.ScaleParentAdmission) {
		admission := opts.Admission.GenericAdmission
		admission.Decorators = append(admission.Decorators, &parentValidators)
	}
	config, err := app.NewConfig(opts)
	if err != nil {
		return nil, err
	}

	var table *turns.Table
	if features.Enabled(features.WriteTurns) {
		table = &turns.Table{}
		takeTurnsOnClaims(config.KubeAPIs.ControlPlane.Generic, table)
	}
	if !features.Enabled(features.ScaleFieldManager) {
		return build(config)
	}

	scale, err := prepareScale(config, table, parentValidators)
	if err != nil {
		return nil, err
	}
	chain, err := build(config)
	if err != nil {
		return nil, err
	}
	return chain, scale.install(chain)
}

func build(config *app.Config) (*aggregator.APIAggregator, error) {
	if features.Enabled(features.DaemonSetScale) {
		return daemonsetscale.Build(config, buildStock)
	}
	return buildStock(config)
}

func buildStock(config *app.Config) (*aggregator.APIAggregator, error) {
	completed, err := config.Complete()
	if err != nil {
		return nil, err
	}
	return app.CreateServerChain(completed)
}

// takeTurnsOnClaims queues the writers of a ResourceClaim's status, where its consumers are reserved.
func takeTurnsOnClaims(config *genericapiserver.Config, table *turns.Table) {
	claims := resourcev1.Resource("resourceclaims")
	config.RESTOptionsGetter = storagetap.Tap(config.RESTOptionsGetter, func(s *storagetap.Storage) {
		if s.Resource == claims {
			s.Interface = table.Storage(s.Interface, "status")
		}
	})
}
