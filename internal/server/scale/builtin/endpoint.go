package builtin

import (
	"context"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"
	openapiutil "k8s.io/kube-openapi/pkg/util"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	autoscalingvalidation "k8s.io/kubernetes/pkg/apis/autoscaling/validation"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

// newTypeConverter builds on the server's own OpenAPI, as the main resources' FieldManagers do.
// client-go's copy of the schema is not the same in every list and map type.
func newTypeConverter(config *common.OpenAPIV3Config) (managedfields.TypeConverter, error) {
	var names []string
	for _, k := range stock.Workloads {
		sample, err := legacyscheme.Scheme.New(k.GroupVersionKind)
		if err != nil {
			return nil, err
		}
		names = append(names, openapiutil.GetCanonicalTypeName(sample))
	}
	models, err := builder3.BuildOpenAPIDefinitionsForResources(config, names...)
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(models, false)
}

func newParent(k stock.Workload, store *registry.Store, typeConverter managedfields.TypeConverter) (*scalefieldmanager.Parent, error) {
	scheme := legacyscheme.Scheme
	return scalefieldmanager.NewParent(scalefieldmanager.ParentConfig{
		Kind:          k.GroupVersionKind,
		Count:         k.Count,
		TypeConverter: typeConverter,
		Convertor:     runtime.UnsafeObjectConvertor(scheme),
		Defaulter:     scheme,
		Creater:       scheme,
		Hub:           schema.GroupVersion{Group: k.Group, Version: runtime.APIVersionInternal},
		ResetFields:   fieldpath.NewExcludeFilterSetMap(store.GetResetFields()),
	})
}

func newEndpoint(k stock.Workload, server *scale.Server, storage *stock.Storage, typeConverter managedfields.TypeConverter) (*scalehandlers.Endpoint, error) {
	store, err := k.NewStore(storage.Share())
	if err != nil {
		return nil, err
	}
	parent, err := newParent(k, store, typeConverter)
	if err != nil {
		return nil, err
	}

	scheme := legacyscheme.Scheme
	objects := &admission.RuntimeObjectInterfaces{
		ObjectCreater:            scheme,
		ObjectTyper:              scheme,
		ObjectDefaulter:          scheme,
		ObjectConvertor:          scheme,
		EquivalentResourceMapper: server.Stock.Config().EquivalentResourceRegistry,
	}
	scope := server.Stock.ScaleScope(k.GroupVersionResource(), true, objects.EquivalentResourceMapper)
	scope.HubGroupVersion = autoscaling.SchemeGroupVersion
	scope.TableConvertor = store

	store = server.WithTurns(store)
	options, err := server.WriteOptions(scale.Parents{Parent: parent, Store: store, Objects: objects})
	if err != nil {
		return nil, err
	}
	options.Validate = validateScale
	options.PatchTypes = slices.Insert(options.PatchTypes, 2, string(types.StrategicMergePatchType))
	return scalehandlers.New(scalehandlers.Resource{Store: store, Count: k.Count, Status: k.Status, Scope: scope}, options), nil
}

func validateScale(ctx context.Context, next, old runtime.Object) field.ErrorList {
	return autoscalingvalidation.ValidateScaleUpdate(ctx, next.(*autoscaling.Scale), old.(*autoscaling.Scale), legacyscheme.Scheme, scaleKind{})
}

// scaleKind tells declarative validation which kind the subresource serves.
type scaleKind struct{}

func (scaleKind) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return stock.ScaleKind
}
