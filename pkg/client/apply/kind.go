package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/kube-openapi/pkg/spec3"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

const (
	// kindLifetime bounds how long a change of schema that breaks no write, such
	// as a new list type, goes unnoticed.
	kindLifetime = 5 * time.Minute
	// A new CRD is served a moment before its schema is published.
	publishTimeout = 15 * time.Second
	publishPoll    = 200 * time.Millisecond
)

// A kind is what the server says about one resource.
type kind struct {
	schema.GroupVersionKind
	namespaced bool
	hasStatus  bool // it has the status subresource
	converter  managedfields.TypeConverter
	loaded     time.Time
}

// typedLive pairs an object from the server with the schema.
func (k *kind) typedLive(live *unstructured.Unstructured) (*typed.TypedValue, error) {
	value, err := k.converter.ObjectToTyped(live, typed.AllowDuplicates)
	if err != nil {
		return nil, fmt.Errorf("%w: the stored object does not fit the published schema of %s: %w", ErrInvalid, k.Kind, err)
	}
	return value, nil
}

// A kindCache loads each resource's kind once in a while.
type kindCache struct {
	discovery *discovery.DiscoveryClient
	loading   turns[schema.GroupVersionResource]
	kinds     sync.Map // schema.GroupVersionResource to *kind
}

// get returns the kind as the server described it at notBefore or later.
func (c *kindCache) get(ctx context.Context, resource schema.GroupVersionResource, notBefore time.Time) (*kind, error) {
	release, err := c.loading.take(ctx, resource)
	if err != nil {
		return nil, err
	}
	defer release()
	if cached, ok := c.kinds.Load(resource); ok && !cached.(*kind).loaded.Before(notBefore) {
		return cached.(*kind), nil
	}
	k, err := c.discover(ctx, resource)
	if err != nil {
		return nil, err
	}
	if k.converter, err = c.awaitSchema(ctx, k.GroupVersionKind); err != nil {
		return nil, fmt.Errorf("load the OpenAPI v3 schema of %s: %w", k.Kind, err)
	}
	c.kinds.Store(resource, k)
	return k, nil
}

func (c *kindCache) discover(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
	now, groupVersion := time.Now(), resource.GroupVersion()
	list, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, groupVersion.String())
	if apierrors.IsNotFound(err) {
		list = &metav1.APIResourceList{}
	} else if err != nil {
		return nil, fmt.Errorf("discover %q: %w", groupVersion, err)
	}
	index := func(name string) int {
		return slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name })
	}
	i := index(resource.Resource)
	if i < 0 {
		return nil, fmt.Errorf("%w: the server has no resource %q in %q; check the plural name, and that its CRD is installed", ErrInvalid, resource.Resource, groupVersion)
	}
	return &kind{
		GroupVersionKind: groupVersion.WithKind(list.APIResources[i].Kind),
		namespaced:       list.APIResources[i].Namespaced,
		hasStatus:        index(resource.Resource+"/"+status) >= 0,
		loaded:           now,
	}, nil
}

var errUnpublished = errors.New("the server does not publish it")

func (c *kindCache) awaitSchema(ctx context.Context, gvk schema.GroupVersionKind) (converter managedfields.TypeConverter, err error) {
	deadline := time.Now().Add(publishTimeout)
	err = wait.PollUntilContextCancel(ctx, publishPoll, true, func(ctx context.Context) (bool, error) {
		converter, err = c.loadSchema(ctx, gvk)
		if errors.Is(err, errUnpublished) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
	return converter, err
}

// loadSchema fetches the document of one group version, rather than all that
// client-go's openapi.NewTypeConverter would.
func (c *kindCache) loadSchema(ctx context.Context, gvk schema.GroupVersionKind) (managedfields.TypeConverter, error) {
	prefix := path.Join("apis", gvk.Group)
	if gvk.Group == "" {
		prefix = "api"
	}
	data, err := c.discovery.RESTClient().Get().AbsPath("/openapi/v3", prefix, gvk.Version).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil, errUnpublished
	} else if err != nil {
		return nil, err
	}
	var document spec3.OpenAPI
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if document.Components == nil {
		return nil, errUnpublished
	}
	converter, err := managedfields.NewTypeConverter(document.Components.Schemas, false)
	if err != nil {
		return nil, err
	}
	blank := &unstructured.Unstructured{}
	blank.SetGroupVersionKind(gvk)
	if _, err := converter.ObjectToTyped(blank); err != nil {
		return nil, errUnpublished
	}
	return converter, nil
}
