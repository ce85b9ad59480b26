package scaling

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

var (
	deployments  = schema.GroupResource{Group: "apps", Resource: "deployments"}
	statefulSets = schema.GroupResource{Group: "apps", Resource: "statefulsets"}
	daemonSets   = schema.GroupResource{Group: "apps", Resource: "daemonsets"}
)

// kind is what the server says about one version of a scalable resource. It also implements the two lookups
// that client-go's scale client needs. The usual implementations call discovery without a context.
type kind struct {
	resource   schema.GroupVersionResource
	name       string
	namespaced bool
	scale      schema.GroupVersionKind
	// definition is nil for a built-in kind, for a kind of an aggregated API server, and for a CRD that the
	// caller may not read.
	definition *replicacount.Definition
	// schema is empty for a built-in kind, and for a custom kind whose schema the server has not published.
	schema replicacount.Schema
}

// ResourceFor implements scale.PreferredResourceMapper.
func (k *kind) ResourceFor(schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return k.resource, nil
}

// ScaleForResource implements scale.ScaleKindResolver.
func (k *kind) ScaleForResource(schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return k.scale, nil
}

func (k *kind) groupVersionKind() schema.GroupVersionKind {
	return k.resource.GroupVersion().WithKind(k.name)
}

// custom reports whether the kind is not built in, so that its spec and status may have any layout.
func (k *kind) custom() bool {
	return k.resource.Group != "" && k.resource.Group != "apps"
}

func (k *kind) is(resource schema.GroupResource) bool {
	return k.resource.GroupResource() == resource
}

func (k *kind) lacksSchema() bool {
	return k.custom() && k.definition == nil && len(k.schema.Kinds) == 0
}

// scalePaths returns the zero value if the kind has no CRD that the caller may read.
func (k *kind) scalePaths() replicacount.ScalePaths {
	return k.definition.Version(k.resource.Version).Subresources.Scale
}

// replicasPath returns the path of the replica count in the spec, or nil if it is not known.
func (k *kind) replicasPath() []string {
	if !k.custom() {
		return replicacount.BuiltIn().Path
	}
	if path := k.scalePaths().SpecReplicasPath; path != "" {
		return replicacount.SplitPath(path)
	}
	return nil
}

// field describes the replica count at path, which is that of replicasPath if that is known.
func (k *kind) field(path []string) replicacount.Field {
	if k.scalePaths().SpecReplicasPath == "" {
		return k.schema.Field(path)
	}
	field, _ := k.definition.Field(k.resource.Version)
	return field
}

// statusReplicasPath returns the path of the replica count in the status, or the usual one if it is not known.
func (k *kind) statusReplicasPath() []string {
	return replicacount.SplitPath(cmp.Or(k.scalePaths().StatusReplicasPath, ".status.replicas"))
}

// String spells the kind as kubectl accepts it.
func (k *kind) String() string {
	if k.custom() {
		return strings.ToLower(k.name) + "." + k.resource.Group
	}
	return strings.ToLower(k.name)
}
