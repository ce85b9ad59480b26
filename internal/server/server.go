// Package server builds the stock kube-apiserver and attaches truescale's features to it. Each feature has a
// folder of its own, and features.go says which feature gate attaches which. A feature whose gate is off
// leaves nothing behind in the server.
package server

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	genericoptions "k8s.io/apiserver/pkg/server/options"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// NewCommand returns the kube-apiserver command. addPlugins may add to its admission plugins.
func NewCommand(addPlugins func(*genericoptions.AdmissionOptions) error) *cobra.Command {
	return stock.Command{
		Admission: func(options *genericoptions.AdmissionOptions) error {
			// The flags have yet to be parsed, so the gate is read only when the plugins are built.
			options.Plugins = stock.NewAdmissionPlugins(func() bool { return features.Enabled(features.ScaleFieldManager) })
			return addPlugins(options)
		},
		CompleteGates: features.Complete,
		Attach:        attachFeatures,
	}.New()
}

// attachFeatures attaches every feature whose gate is on.
func attachFeatures(server *stock.Server) error {
	endpoints := &scale.Server{Stock: server}
	for _, feature := range featureTable {
		if !slices.ContainsFunc(feature.anyOf, features.Enabled) {
			continue
		}
		if err := feature.attach(server, endpoints); err != nil {
			return fmt.Errorf("attaching %s: %w", feature.anyOf[0], err)
		}
	}
	return nil
}
