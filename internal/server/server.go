// Package server builds the stock kube-apiserver and attaches truescale's features to it. Each feature has a
// folder of its own, and features.go says which feature gate attaches which. A feature whose gate is off
// leaves nothing behind in the server.
package server

import (
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/admission"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// NewAdmissionPlugins returns the registry of the stock admission plugins. It is needed before the flags
// are parsed, so its gate is read only when the plugins are built.
func NewAdmissionPlugins() *admission.Plugins {
	return stock.NewAdmissionPlugins(func() bool { return features.Enabled(features.ScaleFieldManager) })
}

// New returns the server chain for opts, with every feature whose gate is on.
func New(opts options.CompletedOptions) (*aggregator.APIAggregator, error) {
	server, err := stock.NewServer(opts)
	if err != nil {
		return nil, err
	}
	endpoints := &scale.Server{Stock: server}
	for _, feature := range featureTable {
		if !slices.ContainsFunc(feature.anyOf, features.Enabled) {
			continue
		}
		if err := feature.attach(server, endpoints); err != nil {
			return nil, fmt.Errorf("attaching %s: %w", feature.anyOf[0], err)
		}
	}
	return server.Build()
}
