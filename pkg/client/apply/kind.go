package apply

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

// A kind is what the server says about one resource.
type kind struct {
	schema.GroupVersionKind
	namespaced bool
	// hasStatus is true if the resource has the status subresource.
	hasStatus bool
	// hasScale is true if it has a scale subresource that can be written.
	hasScale bool
	// schema says how each field of an object merges.
	schema typed.ParseableType
}

func loadKind(ctx context.Context, client *discovery.DiscoveryClient, resource schema.GroupVersionResource) (*kind, error) {
	list, err := kinds.Resources(ctx, client, resource.GroupVersion())
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", resource.GroupResource(), err)
	}
	main := kinds.Named(list, resource.Resource)
	if main == nil {
		return nil, fmt.Errorf("%w: the server has no resource %q in %q; check the plural name, and that its CRD is installed",
			ErrInvalid, resource.Resource, resource.GroupVersion())
	}
	k := &kind{
		GroupVersionKind: resource.GroupVersion().WithKind(main.Kind),
		namespaced:       main.Namespaced,
		hasStatus:        kinds.Named(list, resource.Resource+"/"+status) != nil,
		hasScale:         hasScale(list, resource.Resource),
	}
	if k.schema, err = awaitSchema(ctx, client, k.GroupVersionKind); err != nil {
		return nil, fmt.Errorf("load the OpenAPI v3 schema of %s: %w", k.Kind, err)
	}
	return k, nil
}

func hasScale(list *metav1.APIResourceList, resource string) bool {
	scale := kinds.Named(list, resource+"/scale")
	return scale != nil && slices.Contains(scale.Verbs, "update")
}

// typedLive pairs an object from the server with the schema.
func (k *kind) typedLive(live *unstructured.Unstructured) (*typed.TypedValue, error) {
	value, err := k.schema.FromUnstructured(live.Object, typed.AllowDuplicates)
	if err != nil {
		return nil, fmt.Errorf("%w: the stored object does not fit the published schema of %s: %w", errMisfit, k.Kind, err)
	}
	return value, nil
}
