package crd

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/generic/registry"
)

// mainResource is the request scope of a custom resource's main resource, with the store that it serves.
type mainResource struct {
	*handlers.RequestScope
	store *registry.Store
}

// newParent returns what tracks the owners of the replica count in one version of a custom resource.
func newParent(d definition, main mainResource, versions *otherVersions, typeConverter managedfields.TypeConverter) (*scalefieldmanager.Parent, error) {
	count := d.count()
	return scalefieldmanager.NewParent(scalefieldmanager.ParentConfig{
		Config: scalefieldmanager.Config{
			Kind:          main.Kind,
			Count:         count,
			TypeConverter: typeConverter,
			Convertor:     main.Convertor,
			Defaulter:     main.Defaulter,
			Creater:       main.Creater,
			Hub:           main.HubGroupVersion,
			ResetFields:   fieldpath.NewExcludeFilterSetMap(main.store.GetResetFields()),
		},
		Pruned:       d.drops(count.Path()),
		OwnedFieldAt: versions.ownedFieldAt,
	})
}
