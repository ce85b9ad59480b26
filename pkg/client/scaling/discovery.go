package scaling

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

// loadKind asks the server for all that this package needs to know about a resource.
func (c *Client) loadKind(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
	k, err := c.discover(ctx, resource)
	if err != nil {
		return nil, err
	}
	if k.custom() {
		if err := c.describe(ctx, k); err != nil {
			return nil, fmt.Errorf("reading the schema of %s: %w", resource.GroupResource(), err)
		}
	}
	return k, nil
}

// discover looks for a version of the resource that has a scale subresource. It tries the requested version
// first, and then all versions in the server's order of preference.
func (c *Client) discover(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
	refusal := &NotScalableError{Resource: resource.GroupResource()}
	if resource.Version != "" {
		if k, err := c.discoverVersion(ctx, resource, refusal); k != nil || err != nil {
			return k, err
		}
	}
	groups, err := kinds.Groups(ctx, c.typed.DiscoveryClient)
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", resource.GroupResource(), err)
	}
	for _, group := range groups.Groups {
		if group.Name != resource.Group {
			continue
		}
		for _, version := range group.Versions {
			if k, err := c.discoverVersion(ctx, resource.GroupResource().WithVersion(version.Version), refusal); k != nil || err != nil {
				return k, err
			}
		}
	}
	return nil, refusal
}

// discoverVersion returns nil if this version has no scale subresource that can be written. It records in
// refusal whether the version has the resource at all.
func (c *Client) discoverVersion(ctx context.Context, resource schema.GroupVersionResource, refusal *NotScalableError) (*kind, error) {
	main, sub, err := kinds.Discover(ctx, c.typed.DiscoveryClient, resource, "scale")
	if main == nil {
		return nil, err
	}
	refusal.Served = true
	if sub == nil || !slices.Contains(sub.Verbs, "update") {
		return nil, nil
	}
	scaleVersion := schema.GroupVersion{Group: sub.Group, Version: sub.Version}
	if scaleVersion.Empty() {
		scaleVersion = resource.GroupVersion()
	}
	return &kind{resource: resource, name: main.Kind, namespaced: main.Namespaced, scale: scaleVersion.WithKind(sub.Kind)}, nil
}
