package workload

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Sample is what a Kind takes from a user's own definition and manifest.
type Sample struct {
	// Count is the replica count of the manifest, which the schema is known to allow.
	Count Value

	version apiextensionsv1.CustomResourceDefinitionVersion
}

// FromSample returns a kind with the schema and the subresources that crd has in the version of manifest. Its objects
// have the spec of manifest. Like every custom kind it is installed in an API group of its own, so the user's
// controllers and webhooks see none of its objects.
func FromSample(crd *apiextensionsv1.CustomResourceDefinition, manifest *unstructured.Unstructured) (Kind, error) {
	name := manifest.GroupVersionKind().Version
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == name })
	if i < 0 || crd.Spec.Versions[i].Subresources == nil || crd.Spec.Versions[i].Subresources.Scale == nil {
		return Kind{}, fmt.Errorf("%s has no scale subresource in version %s", crd.Name, name)
	}
	version := crd.Spec.Versions[i]
	count := ParsePath(strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."))
	var root apiextensionsv1.JSONSchemaProps
	if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
		root = *version.Schema.OpenAPIV3Schema
	}
	kind := Kind{
		Name:          crd.Name,
		Group:         "example.com",
		Kind:          crd.Spec.Names.Kind,
		Resource:      crd.Spec.Names.Plural,
		ClusterScoped: crd.Spec.Scope == apiextensionsv1.ClusterScoped,
		Versions:      []Version{{Name: name, Count: count}},
		Schema:        new(root.Properties["spec"]),
		Sample:        &Sample{Count: lookup(manifest.Object, count), version: version},
	}

	field := root
	for depth, key := range count {
		if field.XMapType != nil && *field.XMapType == "atomic" {
			kind.Atomic = true
			if depth < len(count)-1 {
				return Kind{}, fmt.Errorf("%s cannot be checked: its replica count is more than one level inside the atomic struct %s", crd.Name, count[:depth])
			}
		}
		child, declared := field.Properties[key]
		if values := field.AdditionalProperties; !declared && values != nil && values.Schema != nil {
			child = *values.Schema
		}
		field = child
	}
	if field.Default != nil {
		kind.Default = Value(field.Default.Raw)
	}

	spec, _, err := unstructured.NestedMap(manifest.Object, "spec")
	if err != nil {
		return Kind{}, err
	}
	unstructured.RemoveNestedField(spec, count[1:]...)
	kind.Spec = func(string) map[string]any {
		if spec == nil {
			return document{}
		}
		return runtime.DeepCopyJSON(spec)
	}
	return kind, nil
}
