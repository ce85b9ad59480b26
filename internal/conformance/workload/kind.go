package workload

import (
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a resource with a scale subresource.
type Kind struct {
	// Name is how reports and flags call the kind.
	Name string
	// Group, Kind and Resource are its names in the API.
	Group, Kind, Resource string
	// ClusterScoped objects have no namespace.
	ClusterScoped bool
	// Versions are the served versions. Objects are read, and by default
	// written, through the first.
	Versions []Version
	// Default is the replica count that an object gets if its manifest has none.
	Default Value
	// Atomic is true if the replica count is in an atomic struct, which a field manager can only own as
	// a whole.
	Atomic bool
	// Spec returns the spec of a manifest, without the count.
	Spec func(image string) map[string]any
	// Schema describes the spec of a custom resource. Built-in kinds have none.
	Schema *apiextensionsv1.JSONSchemaProps
	// Sample is set for a copy of a user's own kind.
	Sample *Sample
}

// Version is one served version of a Kind.
type Version struct {
	Name string
	// Count is where this version keeps the replica count.
	Count Path
	// NoScale says that this version has no scale subresource.
	NoScale bool
}

// Custom reports whether the kind needs a CustomResourceDefinition.
func (k Kind) Custom() bool { return k.Schema != nil }

// InGroup moves a custom kind to another API group. It leaves a built-in kind
// where it is.
func (k Kind) InGroup(group string) Kind {
	if k.Custom() {
		k.Group = group
	}
	return k
}

// Serves reports whether the kind takes requests by this route.
func (k Kind) Serves(route Route) bool { return route != StrategicMerge || !k.Custom() }

// Version returns the named version, or the first if there is no such version.
func (k Kind) Version(name string) Version {
	i := slices.IndexFunc(k.Versions, func(v Version) bool { return v.Name == name })
	return k.Versions[max(i, 0)]
}

// APIVersion returns the apiVersion of objects in the named version.
func (k Kind) APIVersion(version string) string {
	return schema.GroupVersion{Group: k.Group, Version: k.Version(version).Name}.String()
}

// CountPath returns where the first version keeps the count.
func (k Kind) CountPath() Path { return k.Versions[0].Count }

// OwnedPath returns the field that managedFields lists for an owner of the replica count: the count
// itself, or the atomic struct that contains it.
func (k Kind) OwnedPath() Path {
	if k.Atomic {
		return k.CountPath().Parent()
	}
	return k.CountPath()
}

// Ref names one object.
type Ref struct {
	Kind Kind
	// Namespace is ignored for a cluster-scoped kind.
	Namespace string
	Name      string
}

// String returns "kind/name".
func (r Ref) String() string { return r.Kind.Name + "/" + r.Name }

// collection returns the URL path that holds the object.
func (r Ref) collection(version string) string {
	root := "/apis"
	if r.Kind.Group == "" {
		root = "/api"
	}
	if r.Kind.ClusterScoped {
		return path.Join(root, r.Kind.APIVersion(version), r.Kind.Resource)
	}
	return path.Join(root, r.Kind.APIVersion(version), "namespaces", r.Namespace, r.Kind.Resource)
}

func (r Ref) url(version, subresource string) string {
	return path.Join(r.collection(version), r.Name, subresource)
}
