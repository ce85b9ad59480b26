// Package server builds the stock kube-apiserver and attaches truescale's changes to it.
package server

import (
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/daemonsetscale"
)

// New returns the server chain for opts, with every change whose gate is on.
func New(opts options.CompletedOptions) (*aggregator.APIAggregator, error) {
	config, err := app.NewConfig(opts)
	if err != nil {
		return nil, err
	}
	if features.Enabled(features.DaemonSetScale) {
		restore, err := daemonsetscale.Attach(config)
		if err != nil {
			return nil, err
		}
		defer restore()
	}
	completed, err := config.Complete()
	if err != nil {
		return nil, err
	}
	return app.CreateServerChain(completed)
}
