package workload

import (
	"maps"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Properties are the fields of a struct in a custom resource's schema.
type Properties = map[string]apiextensionsv1.JSONSchemaProps

var (
	integer = apiextensionsv1.JSONSchemaProps{Type: "integer"}
	text    = apiextensionsv1.JSONSchemaProps{Type: "string"}
)

// Custom kinds as operators commonly define them.
var (
	// Plain has no default for its count.
	Plain = NewCustom("Plain", "spec.replicas", Properties{"replicas": integer})
	// Defaulted has the default count 1.
	Defaulted = NewCustom("Defaulted", "spec.replicas", Properties{"replicas": withDefault(integer, Replicas(1))},
		func(k *Kind) { k.Default = Replicas(1) })
	// Global is cluster-scoped.
	Global = NewCustom("Global", "spec.replicas", Properties{"replicas": integer},
		func(k *Kind) { k.ClusterScoped = true })
	// Deep keeps its count inside two structs that a manifest may leave out.
	Deep = NewCustom("Deep", "spec.pool.workers.count", Properties{
		"pool": object(Properties{"workers": object(Properties{"count": integer, "zone": text})}),
	})
)

// Custom kinds that each have one unusual property, which makes /scale harder to get right.
var (
	// Atomic keeps its count in an atomic struct, beside the field "mode".
	Atomic = NewCustom("Atomic", "spec.scaling.replicas", Properties{"scaling": {
		Type: "object", XMapType: new("atomic"), Properties: Properties{"replicas": integer, "mode": text},
	}}, func(k *Kind) {
		k.Atomic = true
		k.Spec = func(image string) map[string]any {
			return document{"image": image, "scaling": document{"mode": "fast"}}
		}
	})
	// Versioned has a scale subresource in v2, and none in v1.
	Versioned = NewCustom("Versioned", "spec.replicas", Properties{"replicas": integer}, func(k *Kind) {
		k.Versions = []Version{{Name: "v2", Count: scaleCount}, {Name: "v1", Count: scaleCount, NoScale: true}}
	})
	// Renamed scales .spec.size in v2 and .spec.replicas in v1, with no
	// conversion between the two.
	Renamed = NewCustom("Renamed", "spec.size", Properties{"replicas": integer, "size": integer}, func(k *Kind) {
		k.Versions = []Version{{Name: "v2", Count: k.CountPath()}, {Name: "v1", Count: scaleCount}}
	})
	// Nullable keeps its count in a struct that may be null.
	Nullable = NewCustom("Nullable", "spec.scaling.replicas", Properties{"scaling": {
		Type: "object", Nullable: true, Properties: Properties{"replicas": integer},
	}})
	// Required keeps its count beside "mode", which is required and has a default.
	Required = NewCustom("Required", "spec.scaling.replicas", Properties{"scaling": {
		Type: "object", Required: []string{"mode"},
		Properties: Properties{"replicas": integer, "mode": withDefault(text, `"safe"`)},
	}})
	// Pruned scales a field that its schema does not have.
	Pruned = NewCustom("Pruned", "spec.replicas", nil)
	// Mutated is like Plain. It is the only kind that the mutating policy matches.
	Mutated = NewCustom("Mutated", "spec.replicas", Properties{"replicas": integer})
)

// Common returns the built-in kinds and the common custom kinds.
func Common() []Kind { return append(BuiltIn(), CommonCustom()...) }

// CommonCustom returns the custom kinds that have no unusual property.
func CommonCustom() []Kind { return []Kind{Plain, Defaulted, Global, Deep} }

// All returns every kind of this package.
func All() []Kind {
	return append(Common(), Atomic, Versioned, Renamed, Nullable, Required, Pruned, Mutated)
}

// NewCustom returns a namespaced custom kind in the group example.com with one
// version, v1. Its spec has the given properties, and "image" and
// "minReadySeconds" like a built-in kind.
func NewCustom(kind, countPath string, properties Properties, changes ...func(*Kind)) Kind {
	spec := object(Properties{"image": text, "minReadySeconds": integer})
	maps.Copy(spec.Properties, properties)
	k := Kind{
		Name:     "cr-" + strings.ToLower(kind),
		Group:    "example.com",
		Kind:     kind + "Set",
		Resource: strings.ToLower(kind) + "sets",
		Versions: []Version{{Name: "v1", Count: ParsePath(countPath)}},
		Spec:     func(image string) map[string]any { return document{"image": image} },
		Schema:   &spec,
	}
	for _, change := range changes {
		change(&k)
	}
	return k
}

// Definition returns the CustomResourceDefinition of a custom kind.
func (k Kind) Definition() *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: k.Resource + "." + k.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: k.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: k.Kind, Plural: k.Resource},
			Scope: apiextensionsv1.NamespaceScoped,
		},
	}
	if k.ClusterScoped {
		crd.Spec.Scope = apiextensionsv1.ClusterScoped
	}
	for _, version := range k.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, k.versionDefinition(version))
	}
	crd.Spec.Versions[0].Storage = true
	return crd
}

func (k Kind) versionDefinition(version Version) apiextensionsv1.CustomResourceDefinitionVersion {
	if k.Sample != nil {
		own := k.Sample.version.DeepCopy()
		return apiextensionsv1.CustomResourceDefinitionVersion{Name: own.Name, Served: true, Schema: own.Schema, Subresources: own.Subresources}
	}
	root := object(Properties{"spec": *k.Schema.DeepCopy(), "status": object(Properties{"replicas": integer})})
	subresources := &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	if !version.NoScale {
		subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{
			SpecReplicasPath:   version.Count.String(),
			StatusReplicasPath: ".status.replicas",
		}
	}
	return apiextensionsv1.CustomResourceDefinitionVersion{
		Name:         version.Name,
		Served:       true,
		Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
		Subresources: subresources,
	}
}

func object(properties Properties) apiextensionsv1.JSONSchemaProps {
	return apiextensionsv1.JSONSchemaProps{Type: "object", Properties: properties}
}

func withDefault(schema apiextensionsv1.JSONSchemaProps, value Value) apiextensionsv1.JSONSchemaProps {
	schema.Default = &apiextensionsv1.JSON{Raw: []byte(value)}
	return schema
}
