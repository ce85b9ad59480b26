package scaling

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// describe fills in a custom kind's definition and schema. Few users may read CRDs. All may read the published
// OpenAPI document, which has the schema but not the paths of the scale subresource.
func (c *Client) describe(ctx context.Context, k *kind) error {
	object, err := c.getDefinition(ctx, k)
	if unavailable(err) {
		k.schema, err = c.publishedSchema(ctx, k)
		return err
	}
	if err != nil {
		return err
	}
	k.definition = &replicacount.Definition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, k.definition); err != nil {
		return err
	}
	k.schema = k.definition.Version(k.resource.Version).Schema.Root
	return nil
}

func (c *Client) getDefinition(ctx context.Context, k *kind) (*unstructured.Unstructured, error) {
	return whenReady(ctx, c, func() (*unstructured.Unstructured, error) {
		return c.dynamic.Resource(replicacount.Definitions).Get(ctx, k.resource.GroupResource().String(), metav1.GetOptions{})
	})
}

func (c *Client) publishedSchema(ctx context.Context, k *kind) (replicacount.Schema, error) {
	body, err := kinds.OpenAPI(ctx, c.typed.DiscoveryClient, k.resource.GroupVersion())
	if unavailable(err) {
		return replicacount.Schema{}, nil
	}
	if err != nil {
		return replicacount.Schema{}, err
	}
	var document struct {
		Components struct {
			Schemas map[string]replicacount.Schema `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return replicacount.Schema{}, fmt.Errorf("decoding the OpenAPI document: %w", err)
	}
	for _, root := range document.Components.Schemas {
		if slices.Contains(root.Kinds, metav1.GroupVersionKind(k.groupVersionKind())) {
			return root, nil
		}
	}
	return replicacount.Schema{}, nil
}
