package custom

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/handlers/scale"

	"github.com/truescale/truescale/internal/server/scaling"
)

// definition is one version of a CRD.
type definition struct {
	crd *apiextensionsv1.CustomResourceDefinition
	// version is empty if the CRD no longer has it.
	version apiextensionsv1.CustomResourceDefinitionVersion
}

func newDefinition(crd *apiextensionsv1.CustomResourceDefinition, version string) definition {
	d := definition{crd: crd}
	if i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version }); i >= 0 {
		d.version = crd.Spec.Versions[i]
	}
	return d
}

func (d definition) groupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: d.crd.Spec.Group, Version: d.version.Name}
}

func (d definition) kind() schema.GroupVersionKind {
	return d.groupVersion().WithKind(d.crd.Status.AcceptedNames.Kind)
}

func (d definition) resource() schema.GroupVersionResource {
	return d.groupVersion().WithResource(d.crd.Status.AcceptedNames.Plural)
}

func (d definition) namespaced() bool {
	return d.crd.Spec.Scope == apiextensionsv1.NamespaceScoped
}

// scale returns nil if the version has no scale subresource. The methods below need one.
func (d definition) scale() *apiextensionsv1.CustomResourceSubresourceScale {
	if d.version.Subresources == nil {
		return nil
	}
	return d.version.Subresources.Scale
}

func (d definition) count() scalefieldmanager.Count {
	return scalefieldmanager.NewUnstructuredCount(fieldsOf(d.scale().SpecReplicasPath)...)
}

// status returns the function that reads the status of a Scale from a custom resource.
func (d definition) status() func(runtime.Object) (scale.Status, error) {
	observed := scalefieldmanager.NewUnstructuredCount(fieldsOf(d.scale().StatusReplicasPath)...)
	var selectorPath []string
	if path := d.scale().LabelSelectorPath; path != nil && *path != "" {
		selectorPath = fieldsOf(*path)
	}
	return func(obj runtime.Object) (status scale.Status, err error) {
		replicas, err := observed.Get(obj)
		if replicas != nil {
			status.Replicas = *replicas
		}
		if err == nil && selectorPath != nil {
			status.Selector, _, err = unstructured.NestedString(obj.(*unstructured.Unstructured).Object, selectorPath...)
		}
		return status, err
	}
}

// equivalents lets a policy or webhook that names one version judge requests to the others.
func (d definition) equivalents() runtime.EquivalentResourceMapper {
	registry := runtime.NewEquivalentResourceRegistry()
	for _, version := range d.crd.Spec.Versions {
		other := definition{crd: d.crd, version: version}
		registry.RegisterKindFor(other.resource(), "", other.kind())
		if other.scale() != nil {
			registry.RegisterKindFor(other.resource(), scalefieldmanager.Subresource, scaling.Kind)
		}
	}
	return registry
}

// fieldsOf splits a path such as ".spec.replicas".
func fieldsOf(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}
