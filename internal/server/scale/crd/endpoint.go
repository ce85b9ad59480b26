package crd

import (
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// scaleColumns are the columns of a custom resource's Scale in a Table.
var scaleColumns = []apiextensionsv1.CustomResourceColumnDefinition{
	{Name: "Desired", Type: "integer", JSONPath: ".spec.replicas", Description: "Number of desired replicas"},
	{Name: "Available", Type: "integer", JSONPath: ".status.replicas", Description: "Number of actual replicas"},
	{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]},
}

// newReader returns the handler for GET, which needs nothing of the schema.
func (h *handler) newReader(d definition, main mainResource) (http.Handler, error) {
	resource, err := h.newResource(d, main)
	if err != nil {
		return nil, err
	}
	return stock.Instrument(&resource.Scope, d.version.Deprecated, getScale(resource)), nil
}

// newWriter returns the handler for PUT and PATCH.
func (h *handler) newWriter(d definition, main mainResource) (http.Handler, error) {
	main.store = h.server.WithTurns(main.store)
	resource, err := h.newResource(d, main)
	if err != nil {
		return nil, err
	}
	typeConverter, err := d.typeConverter()
	if err != nil {
		return nil, err
	}
	versions := newOtherVersions(d, main)
	parent, err := newParent(d, main, versions, typeConverter)
	if err != nil {
		return nil, err
	}

	parents := scale.Parents{Parent: parent, Store: main.store, Objects: main.RequestScope}
	if d.prunes() {
		parents.Schema = d.schema
	}
	writer, err := h.server.Writer(parents, resource, scalehandlers.WriteOptions{PatchTypes: stock.PatchTypes(false)},
		func(resource scalehandlers.Resource, options scalehandlers.WriteOptions) http.HandlerFunc {
			return scalehandlers.UpdateCustomResource(resource, options, parent)
		})
	if err != nil {
		return nil, err
	}
	endpoint := stock.Instrument(&resource.Scope, d.version.Deprecated, writer)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		versions.locateCounts(req.Context())
		endpoint(w, req)
	}), nil
}

func (h *handler) newResource(d definition, main mainResource) (scalehandlers.Resource, error) {
	table, err := tableconvertor.New(scaleColumns)
	if err != nil {
		return scalehandlers.Resource{}, err
	}
	scope := h.server.Stock.ScaleScope(main.Resource, d.crd.Spec.Scope == apiextensions.NamespaceScoped, main.EquivalentResourceMapper)
	scope.HubGroupVersion = stock.ScaleKind.GroupVersion()
	scope.TableConvertor = table
	// No custom resource answers in protobuf, not even with a Scale.
	scope.StandardSerializers = slices.DeleteFunc(slices.Clone(scope.Serializer.SupportedMediaTypes()),
		func(s runtime.SerializerInfo) bool { return s.MediaType == runtime.ContentTypeProtobuf })
	return scalehandlers.Resource{Store: main.store, Count: d.count(), Status: d.status(), Scope: scope}, nil
}

// typeConverter knows only this version, because a write to /scale converts nothing to another.
func (d definition) typeConverter() (managedfields.TypeConverter, error) {
	oneVersion, external := *d.crd, &apiextensionsv1.CustomResourceDefinition{}
	oneVersion.Spec.Versions = []apiextensions.CustomResourceDefinitionVersion{d.version}
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&oneVersion, external, nil); err != nil {
		return nil, err
	}
	document, err := builder.BuildOpenAPIV3(external, d.version.Name, builder.Options{})
	if err != nil {
		// The main resource carries on without the schema too.
		utilruntime.HandleError(fmt.Errorf("building the OpenAPI of %s for /scale: %w", d.crd.Name, err))
		return managedfields.NewDeducedTypeConverter(), nil
	}
	return managedfields.NewTypeConverter(document.Components.Schemas, !d.prunes())
}
