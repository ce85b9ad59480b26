package scaling

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// definition is the part of a CRD that matters here. Its own type would make every user of this module
// depend on the apiextensions server.
type definition struct {
	Spec struct {
		Conversion struct {
			Strategy string `json:"strategy"`
		} `json:"conversion"`
		Versions []definitionVersion `json:"versions"`
	} `json:"spec"`
}

type definitionVersion struct {
	Name   string `json:"name"`
	Schema struct {
		Root property `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources struct {
		Scale struct {
			SpecReplicasPath   string `json:"specReplicasPath"`
			StatusReplicasPath string `json:"statusReplicasPath"`
		} `json:"scale"`
	} `json:"subresources"`
}

type property struct {
	MapType    string              `json:"x-kubernetes-map-type"`
	Properties map[string]property `json:"properties"`
	// Kinds is set on the root of a published schema.
	Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// describe fills in a custom kind's definition and schema. Few users may read CRDs, but all may read the
// published OpenAPI, which has the schema though not the paths of /scale.
func (c *Client) describe(ctx context.Context, k *kind) error {
	object, err := c.dynamic.Resource(definitions).Get(ctx, k.resource.GroupResource().String(), metav1.GetOptions{})
	if unavailable(err) {
		k.schema, err = c.publishedSchema(ctx, k)
		return err
	}
	if err != nil {
		return err
	}
	k.definition = &definition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, k.definition); err != nil {
		return err
	}
	k.schema = k.definition.version(k.resource.Version).Schema.Root
	return nil
}

func (c *Client) publishedSchema(ctx context.Context, k *kind) (property, error) {
	body, err := c.typed.Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", k.resource.Group, k.resource.Version).
		SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if unavailable(err) {
		return property{}, nil
	}
	if err != nil {
		return property{}, err
	}
	var document struct {
		Components struct {
			Schemas map[string]property `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return property{}, fmt.Errorf("decoding the OpenAPI document: %w", err)
	}
	for _, root := range document.Components.Schemas {
		if slices.Contains(root.Kinds, metav1.GroupVersionKind(k.resource.GroupVersion().WithKind(k.name))) {
			return root, nil
		}
	}
	return property{}, nil
}

func unavailable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}

// version returns the zero value if the definition or the version is not known.
func (d *definition) version(name string) definitionVersion {
	if d != nil {
		for _, v := range d.Spec.Versions {
			if v.Name == name {
				return v
			}
		}
	}
	return definitionVersion{}
}

// at returns the schema of the field at path, and whether it is declared.
func (p property) at(path ...string) (property, bool) {
	for _, name := range path {
		var ok bool
		if p, ok = p.Properties[name]; !ok {
			return property{}, false
		}
	}
	return p, true
}

func splitPath(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}
