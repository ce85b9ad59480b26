package keeper

import (
	"context"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// scalable is one version of a kind that has a replica count.
type scalable struct {
	field replicacount.Field
	// count reads and writes that field, in the objects that admission and storage work with.
	count scalefieldmanager.Count
}

// kinds finds the replica count of built-in and custom resources alike.
type kinds struct {
	customResources *stock.CustomResources
	custom          stock.Derived[*scalable]
}

func newKinds(customResources *stock.CustomResources) *kinds {
	return &kinds{customResources: customResources, custom: stock.Derived[*scalable]{Build: readDefinition}}
}

// find describes a resource that the server is serving a request for. It returns nil if that has no replica count.
func (k *kinds) find(ctx context.Context, resource schema.GroupVersionResource) (*scalable, error) {
	if count := stock.CountOf(resource); count != nil {
		return &scalable{field: replicacount.BuiltIn(), count: count}, nil
	}
	custom := k.customResources.Lease(resource)
	if custom == nil {
		return nil, nil
	}
	defer custom.Release()
	return k.custom.For(ctx, custom)
}

// readDefinition reads a CRD as a client does, so that both find the same count and the same owners.
func readDefinition(ctx context.Context, resource *stock.CustomResource) (*scalable, error) {
	internal, err := resource.Definition(ctx)
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(internal, &crd, nil); err != nil {
		return nil, err
	}
	hasScale := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Subresources != nil && v.Subresources.Scale != nil
	}
	if !slices.ContainsFunc(crd.Spec.Versions, hasScale) {
		// That is most CRDs, and one can be a megabyte long.
		return nil, nil
	}
	encoded, err := json.Marshal(&crd)
	if err != nil {
		return nil, err
	}
	var definition replicacount.Definition
	if err := json.Unmarshal(encoded, &definition); err != nil {
		return nil, err
	}
	field, _ := definition.Field(resource.Resource.Version)
	return &scalable{field: field, count: scalefieldmanager.NewUnstructuredCount(field.Path...)}, nil
}
