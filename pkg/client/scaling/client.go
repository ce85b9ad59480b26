package scaling

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/utils/lru"
)

// maxKinds bounds the number of kinds whose discovery a Client remembers.
const maxKinds = 256

// Client finds scalable workloads. It is safe for concurrent use.
type Client struct {
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	// kinds maps a requested schema.GroupVersionResource to its *kind. A failed lookup is not kept, so a
	// CRD that is installed later is found.
	kinds *lru.Cache
}

// NewForConfig returns a Client for the server that config names. It sends no request.
func NewForConfig(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	// The scale client sends JSON under whatever content type its transport announces.
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	typed, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{typed: typed, dynamic: untyped, kinds: lru.New(maxKinds)}, nil
}

// Ref names a workload.
type Ref struct {
	// Resource is the workload's resource, such as apps, v1, deployments. If Version is empty, or has no
	// /scale, the most preferred version that has one is used.
	Resource schema.GroupVersionResource
	// Namespace is ignored for a cluster-scoped kind.
	Namespace string
	Name      string
	// ReplicasPath says where a custom resource keeps its count, such as ".spec.size". Only
	// [Workload.Ownership] needs it, and only when the caller may not read the CRD and several fields
	// hold the same number as the count.
	ReplicasPath string
}

// Find looks the kind of ref up in discovery. It does not check that the workload exists.
func (c *Client) Find(ctx context.Context, ref Ref) (*Workload, error) {
	if ref.ReplicasPath != "" && !strings.HasPrefix(ref.ReplicasPath, ".spec.") {
		return nil, fmt.Errorf("the replicas path %q does not start with .spec. as every CRD's does", ref.ReplicasPath)
	}
	k, err := c.kindFor(ctx, ref.Resource)
	if err != nil {
		return nil, err
	}
	if ref.Name == "" || len(rest.IsValidPathSegmentName(ref.Name)) > 0 {
		return nil, fmt.Errorf("%s: %q is not a valid name", ref.Resource.GroupResource(), ref.Name)
	}
	ref.Resource = k.resource
	if !k.namespaced {
		ref.Namespace = ""
	} else if ref.Namespace == "" {
		return nil, fmt.Errorf("%s/%s: a namespace is required", k, ref.Name)
	}
	scales := scale.New(c.typed.AutoscalingV1().RESTClient(), k, dynamic.LegacyAPIPathResolverFunc, k)
	return &Workload{
		client:  c,
		kind:    k,
		ref:     ref,
		scales:  scales.Scales(ref.Namespace),
		objects: c.dynamic.Resource(k.resource).Namespace(ref.Namespace),
	}, nil
}

func (c *Client) kindFor(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
	if cached, ok := c.kinds.Get(resource); ok {
		return cached.(*kind), nil
	}
	k, err := c.discover(ctx, resource)
	if err != nil {
		return nil, err
	}
	if k.custom() {
		if err := c.describe(ctx, k); err != nil {
			return nil, fmt.Errorf("reading the schema of %s: %w", resource.GroupResource(), err)
		}
		if k.definition == nil && len(k.schema.Kinds) == 0 {
			// The schema of a new CRD is published a moment after its discovery.
			return k, nil
		}
	}
	c.kinds.Add(resource, k)
	return k, nil
}

// discover tries the requested version first, and then the others in the server's order of preference.
func (c *Client) discover(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
	refusal := &NotScalableError{Resource: resource.GroupResource()}
	if resource.Version != "" {
		if k, err := c.discoverVersion(ctx, resource, refusal); k != nil || err != nil {
			return k, err
		}
	}
	groups, err := c.typed.Discovery().ServerGroupsWithContext(ctx)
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

// discoverVersion returns nil if the version has no /scale to write to, and notes in refusal what it has.
func (c *Client) discoverVersion(ctx context.Context, resource schema.GroupVersionResource, refusal *NotScalableError) (*kind, error) {
	list, err := c.typed.Discovery().ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", resource.GroupResource(), err)
	}
	main, sub := named(list, resource.Resource), named(list, resource.Resource+"/scale")
	if main == nil {
		return nil, nil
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

func named(list *metav1.APIResourceList, name string) *metav1.APIResource {
	for i := range list.APIResources {
		if list.APIResources[i].Name == name {
			return &list.APIResources[i]
		}
	}
	return nil
}
