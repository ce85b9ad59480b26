package builtin

import (
	"context"
	"net/http"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	autoscalingvalidation "k8s.io/kubernetes/pkg/apis/autoscaling/validation"

	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/stock"
)

func newParent(k stock.Workload, store *registry.Store, typeConverter managedfields.TypeConverter) (*scalefieldmanager.Parent, error) {
	scheme := legacyscheme.Scheme
	return scalefieldmanager.NewParent(scalefieldmanager.ParentConfig{Config: scalefieldmanager.Config{
		Kind:          k.GroupVersionKind,
		Count:         k.Count,
		TypeConverter: typeConverter,
		Convertor:     runtime.UnsafeObjectConvertor(scheme),
		Defaulter:     scheme,
		Creater:       scheme,
		Hub:           schema.GroupVersion{Group: k.Group, Version: runtime.APIVersionInternal},
		ResetFields:   fieldpath.NewExcludeFilterSetMap(store.GetResetFields()),
	}})
}

func newEndpoint(k stock.Workload, server *scale.Server, storage *stock.Storage, typeConverter managedfields.TypeConverter) (http.Handler, error) {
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

	writer, err := server.Writer(
		scale.Parents{Parent: parent, Store: server.WithTurns(store), Objects: objects},
		scalehandlers.Resource{Count: k.Count, Status: k.Status, Scope: scope},
		scalehandlers.WriteOptions{PatchTypes: stock.PatchTypes(true), Validate: validateScale},
		scalehandlers.UpdateResource)
	if err != nil {
		return nil, err
	}
	return stock.Instrument(&scope, false, writer), nil
}

func validateScale(ctx context.Context, next, old runtime.Object) field.ErrorList {
	return autoscalingvalidation.ValidateScaleUpdate(ctx, next.(*autoscaling.Scale), old.(*autoscaling.Scale), legacyscheme.Scheme, scaleKind{})
}

// scaleKind tells declarative validation which kind the subresource serves.
type scaleKind struct{}

func (scaleKind) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return stock.ScaleKind
}
