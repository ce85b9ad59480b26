package apiserver

import (
	"fmt"
	"slices"

	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	genericoptions "k8s.io/apiserver/pkg/server/options"
)

// addAdmissionPlugins registers plugins where upstream asks new ones to go: policies, webhooks and
// quota must see the final object, so they stay last.
func addAdmissionPlugins(stock *genericoptions.AdmissionOptions, plugins []AdmissionPlugin) error {
	for _, plugin := range plugins {
		switch {
		case plugin.Name == "" || plugin.New == nil:
			return fmt.Errorf("admission plugin %q needs both a Name and a New function", plugin.Name)
		case slices.Contains(stock.Plugins.Registered(), plugin.Name):
			return fmt.Errorf("admission plugin %q is already registered: choose another name", plugin.Name)
		}
		stock.Plugins.Register(plugin.Name, plugin.New)
		order := slices.Clone(stock.RecommendedPluginOrder)
		stock.RecommendedPluginOrder = slices.Insert(order, slices.Index(order, mutatingpolicy.PluginName), plugin.Name)
	}
	return nil
}
