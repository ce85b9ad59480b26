package replicacount

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Definitions is the resource that holds CustomResourceDefinitions.
var Definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Definition is the part of a CustomResourceDefinition that bears on the replica count. Decode it from JSON,
// or from an unstructured object. The real type would make every user of this module depend on
// k8s.io/apiextensions-apiserver.
type Definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Plural string `json:"plural"`
			Kind   string `json:"kind"`
		} `json:"names"`
		Scope      string `json:"scope"`
		Conversion struct {
			Strategy string `json:"strategy"`
		} `json:"conversion"`
		Versions []Version `json:"versions"`
	} `json:"spec"`
}

// Version is one API version of a [Definition].
type Version struct {
	Name   string `json:"name"`
	Served bool   `json:"served"`
	Schema struct {
		Root Schema `json:"openAPIV3Schema"`
	} `json:"schema"`
	Subresources struct {
		Scale ScalePaths `json:"scale"`
	} `json:"subresources"`
}

// ScalePaths describes a scale subresource. It is empty for a version that has none.
type ScalePaths struct {
	SpecReplicasPath   string `json:"specReplicasPath"`
	StatusReplicasPath string `json:"statusReplicasPath"`
	LabelSelectorPath  string `json:"labelSelectorPath"`
}

// Version returns the zero value if the definition is nil or has no such version.
func (d *Definition) Version(name string) Version {
	if d != nil {
		for _, v := range d.Spec.Versions {
			if v.Name == name {
				return v
			}
		}
	}
	return Version{}
}

// Field returns where the objects of a version keep their replica count, and false if no version has a scale
// subresource. A version without one is taken to keep the count where the first version with one does.
func (d *Definition) Field(version string) (Field, bool) {
	path := d.Version(version).Subresources.Scale.SpecReplicasPath
	if path == "" {
		first := slices.IndexFunc(d.Spec.Versions, func(v Version) bool { return v.Subresources.Scale.SpecReplicasPath != "" })
		if first < 0 {
			return Field{}, false
		}
		path = d.Spec.Versions[first].Subresources.Scale.SpecReplicasPath
	}
	field := d.Version(version).Schema.Root.Field(SplitPath(path))

	// Only a conversion webhook can move a field. Without one, another specReplicasPath in another version
	// means that its scale subresource scales another field.
	if d.Spec.Conversion.Strategy == "Webhook" {
		field.converted = map[string]Field{}
		for _, v := range d.Spec.Versions {
			if path := v.Subresources.Scale.SpecReplicasPath; path != "" {
				field.converted[d.Spec.Group+"/"+v.Name] = v.Schema.Root.Field(SplitPath(path))
			}
		}
	}
	return field, true
}

// SplitPath returns the names in a path as a CRD spells it, such as ".spec.replicas".
func SplitPath(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}

// Schema is the part of an OpenAPI schema that says which fields there are, and which of them are atomic.
type Schema struct {
	MapType    string            `json:"x-kubernetes-map-type"`
	Properties map[string]Schema `json:"properties"`
	// Default is the value of the field if a write leaves it out, as JSON.
	Default json.RawMessage `json:"default"`
	// Minimum is the lowest value of a number, as JSON.
	Minimum json.RawMessage `json:"minimum"`
	// Values is the schema of the values of a map.
	Values valueSchema `json:"additionalProperties"`
	// Kinds is set on the root of a schema that the server has published.
	Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// valueSchema holds no schema where OpenAPI has a boolean in its place.
type valueSchema struct {
	schema *Schema
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *valueSchema) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &v.schema)
}

// At returns the schema of the field at path, and whether the field is declared.
func (s Schema) At(path ...string) (Schema, bool) {
	for _, name := range path {
		child, declared := s.Properties[name]
		switch {
		case declared:
			s = child
		case s.Values.schema != nil:
			s = *s.Values.schema
		default:
			return Schema{}, false
		}
	}
	return s, true
}

// Field describes the replica count at path, in the objects that have this schema.
func (s Schema) Field(path []string) Field {
	field := Field{Path: path, Unit: path}
	for n := 1; n < len(path); n++ {
		ancestor, _ := s.At(path[:n]...)
		if ancestor.MapType == "atomic" {
			field.Unit = path[:n]
			break
		}
		for _, name := range slices.Sorted(maps.Keys(ancestor.Properties)) {
			if n > 1 && name != path[n] && ancestor.Properties[name].Default != nil {
				field.Defaulted = append(field.Defaulted, append(slices.Clone(path[:n]), name))
			}
		}
	}
	return field
}
