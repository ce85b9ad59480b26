package custom

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kube-openapi/pkg/spec3"
)

// versionSchema is the schema of one version. A CRD made through the retired v1beta1 API may preserve
// unknown fields, and then may have no schema, or no structural one.
type versionSchema struct {
	properties *apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
	prunes     bool
}

func (d definition) schema() (versionSchema, error) {
	s := versionSchema{prunes: !d.crd.Spec.PreserveUnknownFields}
	if d.version.Schema == nil || d.version.Schema.OpenAPIV3Schema == nil {
		return s, nil
	}
	s.properties = &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(d.version.Schema.OpenAPIV3Schema, s.properties, nil); err != nil {
		return s, err
	}

	structural, err := structuralschema.NewStructural(s.properties)
	if !s.prunes {
		s.structural = structural
		return s, nil
	}
	if err != nil {
		return s, err
	}
	// The defaults are shared with properties, and are about to be pruned.
	s.structural = structural.DeepCopy()
	return s, defaulting.PruneDefaults(s.structural)
}

// Default implements runtime.ObjectDefaulter, for objects of this version.
func (s versionSchema) Default(obj runtime.Object) {
	if u, ok := obj.(runtime.Unstructured); ok {
		defaulting.Default(u.UnstructuredContent(), s.structural)
	}
}

// drops reports whether the count would be pruned on its way to etcd.
func (s versionSchema) drops(count scalefieldmanager.Count) (bool, error) {
	if !s.prunes {
		return false, nil
	}
	sample := &unstructured.Unstructured{Object: map[string]any{}}
	if err := count.Set(sample, 0); err != nil {
		return false, err
	}
	pruning.Prune(sample.Object, s.structural, true)
	kept, err := count.Get(sample)
	return kept == nil, err
}

// typeConverter covers every version of the CRD: a FieldManager deletes the entries of a version that
// its converter does not know.
func (d definition) typeConverter() (managedfields.TypeConverter, error) {
	merged, err := d.openAPI()
	if err != nil {
		// The main resource carries on without the schema too.
		utilruntime.HandleError(fmt.Errorf("building the OpenAPI of %s for /scale: %w", d.crd.Name, err))
		return managedfields.NewDeducedTypeConverter(), nil
	}
	return managedfields.NewTypeConverter(merged.Components.Schemas, d.crd.Spec.PreserveUnknownFields)
}

func (d definition) openAPI() (*spec3.OpenAPI, error) {
	documents := make([]*spec3.OpenAPI, len(d.crd.Spec.Versions))
	for i, version := range d.crd.Spec.Versions {
		var err error
		if documents[i], err = builder.BuildOpenAPIV3(d.crd, version.Name, builder.Options{}); err != nil {
			return nil, err
		}
	}
	return builder.MergeSpecsV3(documents...)
}
