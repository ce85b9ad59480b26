// Package fastpath makes writes to /scale cheaper. It changes no result: with the feature gate
// ScaleFastPath off, or with this package deleted, the server stores the same objects and gives the same
// answers.
//
// Most of the cost of a write lies in the parts of the parent that a new replica count cannot change. The
// fast path leaves them out in three places:
//
//   - The FieldManager is shown a projection of the parent, which holds only the replica count and the
//     managedFields (projection.go).
//   - While the registry store works on the parent, the field sets of the managedFields entries that have
//     nothing to do with the count are replaced by small placeholders (lightparent.go, scanner.go).
//   - Validation is not shown the fields whose result it would ignore because they have not changed
//     (podtemplate.go, siblings.go).
//
// request.go decides for each attempt which of the first two are certain to give the same result.
package fastpath

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/registry/generic/registry"

	"github.com/truescale/truescale/internal/server/scale"
)

// fastPath serves one version of one resource.
type fastPath struct {
	// whole is the reference, which is used wherever the result might differ.
	whole *scalefieldmanager.Parent
	// projected is the same Parent for projections.
	projected *scalefieldmanager.Parent
	scanner   scanner
	// store skips validation.
	store registry.Store
}

// New returns the fast path for the parents in a store, or nil if they can have none. The schema is that of
// a custom resource whose unknown fields are pruned, and nil for any other kind.
func New(parent *scalefieldmanager.Parent, store *registry.Store, schema *apiextensions.JSONSchemaProps) (scale.FastPath, error) {
	if parent.Pruned {
		return nil, nil
	}
	f, err := newFastPath(parent)
	if err != nil {
		return nil, err
	}
	f.store = *store
	if strategy, ok := f.store.UpdateStrategy.(declarativeStrategy); ok {
		f.store.UpdateStrategy = podTemplateSkipper{strategy}
	} else if schema != nil {
		f.store.UpdateStrategy = newSiblingSkipper(f.store.UpdateStrategy, schema, parent)
	}
	return f.forRequest, nil
}

func newFastPath(parent *scalefieldmanager.Parent) (*fastPath, error) {
	projected, err := newProjectedParent(parent)
	return &fastPath{whole: parent, projected: projected, scanner: newScanner(parent.OwnedField())}, err
}

// forRequest is a scale.FastPath.
func (f *fastPath) forRequest() (scalehandlers.Store, scalefieldmanager.Tracker) {
	r := &request{fastPath: f}
	store := f.store
	store.Storage.Storage = lightStorage{Interface: store.Storage.Storage, request: r}
	return lightStore{Store: &store, request: r}, r
}
