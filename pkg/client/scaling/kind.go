package scaling

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	deployments  = schema.GroupResource{Group: "apps", Resource: "deployments"}
	statefulSets = schema.GroupResource{Group: "apps", Resource: "statefulsets"}
	daemonSets   = schema.GroupResource{Group: "apps", Resource: "daemonsets"}
)

// kind is what discovery says about one version of a scalable resource. It also answers the two questions
// that client-go's scale client would otherwise put to discovery, where no context could end them.
type kind struct {
	resource   schema.GroupVersionResource
	name       string
	namespaced bool
	scale      schema.GroupVersionKind
	// definition is nil for a built-in kind, an aggregated one, and a CRD that the caller may not read.
	definition *definition
	// schema is that of a custom kind. It is empty if the server has not published one.
	schema property
}

// ResourceFor implements scale.PreferredResourceMapper.
func (k *kind) ResourceFor(schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return k.resource, nil
}

// ScaleForResource implements scale.ScaleKindResolver.
func (k *kind) ScaleForResource(schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return k.scale, nil
}

// custom reports whether the layout of the kind's spec and status is its author's choice.
func (k *kind) custom() bool {
	return k.resource.Group != "" && k.resource.Group != "apps"
}

func (k *kind) is(resource schema.GroupResource) bool {
	return k.resource.GroupResource() == resource
}

// String spells the kind as kubectl accepts it.
func (k *kind) String() string {
	if k.custom() {
		return strings.ToLower(k.name) + "." + k.resource.Group
	}
	return strings.ToLower(k.name)
}
