package custom

import (
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/truescale/truescale/internal/server/scaling"
	"github.com/truescale/truescale/internal/server/storagetap"
)

// scaleColumns are the columns of a custom resource's Scale in a Table.
var scaleColumns = []apiextensionsv1.CustomResourceColumnDefinition{
	{Name: "Desired", Type: "integer", JSONPath: ".spec.replicas", Description: "Number of desired replicas"},
	{Name: "Available", Type: "integer", JSONPath: ".status.replicas", Description: "Number of actual replicas"},
	{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"]},
}

func (h *handler) newEndpoint(d definition, stock *storagetap.Storage) (_ *scale.Endpoint, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot serve the scale subresource of %s: %w", d.crd.Name, err)
		}
	}()

	schema, err := d.schema()
	if err != nil {
		return nil, err
	}
	convertor, _, err := h.converters.NewConverter(d.crd)
	if err != nil {
		return nil, err
	}
	objects := &admission.RuntimeObjectInterfaces{
		ObjectCreater:            unstructuredscheme.NewUnstructuredCreator(),
		ObjectTyper:              crdserverscheme.NewUnstructuredObjectTyper(),
		ObjectDefaulter:          schema,
		ObjectConvertor:          convertor,
		EquivalentResourceMapper: d.equivalents(),
	}
	table, err := tableconvertor.New(scaleColumns)
	if err != nil {
		return nil, err
	}
	store, err := newStore(d, schema, objects, table, h.server.StoreOptions(stock))
	if err != nil {
		return nil, err
	}
	parent, err := newParent(d, schema, objects, store)
	if err != nil {
		return nil, err
	}

	config := h.server.EndpointConfig(d.resource(), d.namespaced(), parent, objects)
	config.Store = store
	config.Status = d.status()
	config.Deprecated = d.version.Deprecated
	config.Scope.HubGroupVersion = scaling.Kind.GroupVersion()
	config.Scope.TableConvertor = table
	// No custom resource answers in protobuf, not even with a Scale.
	config.Scope.StandardSerializers = slices.DeleteFunc(slices.Clone(config.Scope.Serializer.SupportedMediaTypes()),
		func(s runtime.SerializerInfo) bool { return s.MediaType == runtime.ContentTypeProtobuf })
	return scale.NewEndpoint(config), nil
}

// newStore returns a store with the main resource's strategy. It is never asked to list or to write
// a status, so it needs no selectable fields and no status validator.
func newStore(d definition, schema versionSchema, objects runtime.ObjectTyper, table rest.TableConvertor, options generic.RESTOptionsGetter) (*registry.Store, error) {
	validator, err := newScaleValidator(schema.properties, d.count().Path())
	if err != nil {
		return nil, err
	}
	var subresources apiextensions.CustomResourceSubresources
	if err := apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources(d.version.Subresources, &subresources, nil); err != nil {
		return nil, err
	}
	strategy := customresource.NewStrategy(objects, d.namespaced(), d.kind(), validator, nil, schema.structural, subresources.Status, subresources.Scale, nil)

	names, version := d.crd.Status.AcceptedNames, d.groupVersion()
	storage, err := customresource.NewStorage(d.resource().GroupResource(), version.WithResource(names.Singular).GroupResource(),
		d.kind(), version.WithKind(names.ListKind), strategy, options, nil, table, nil)
	if err != nil {
		return nil, err
	}
	return storage.CustomResource.Store, nil
}

func newParent(d definition, schema versionSchema, objects *admission.RuntimeObjectInterfaces, store *registry.Store) (*scalefieldmanager.Parent, error) {
	count := d.count()
	pruned, err := schema.drops(count)
	if err != nil {
		return nil, err
	}
	typeConverter, err := d.typeConverter()
	if err != nil {
		return nil, err
	}
	return scalefieldmanager.NewParent(scalefieldmanager.ParentConfig{
		Kind:          d.kind(),
		Count:         count,
		Pruned:        pruned,
		TypeConverter: typeConverter,
		Convertor:     objects,
		Defaulter:     objects,
		Creater:       objects,
		Hub:           d.groupVersion(),
		ResetFields:   fieldpath.NewExcludeFilterSetMap(store.GetResetFields()),
	})
}
