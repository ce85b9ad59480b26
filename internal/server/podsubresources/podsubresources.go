// Package podsubresources keeps a write to pods/resize or pods/ephemeralcontainers from owning the fields that the
// subresource ignores.
//
// The stock server tells the FieldManagers of these two nothing about such fields. So a resize that names another
// image leaves the image as it is, and becomes its owner all the same. This package serves the writes with the
// stock handlers and the stock storage, and with a FieldManager that has been told.
package podsubresources

import (
	"net/http"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
	podstorage "k8s.io/kubernetes/pkg/registry/core/pod/storage"

	"github.com/truescale/truescale/internal/server/stock"
)

var (
	podsResource = corev1.SchemeGroupVersion.WithResource("pods")
	podKind      = corev1.SchemeGroupVersion.WithKind("Pod")
)

// These are the fields that each subresource can change. The resize strategy has a list of its own, but that lacks
// the last two, whose writer would then not own them.
var (
	ephemeralContainersFields = fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie("spec", "ephemeralContainers"))

	resizeFields = fieldpath.NewIncludeMatcherFilter(
		inEach("containers", "resources"), inEach("containers", "resizePolicy"),
		inEach("initContainers", "resources"), inEach("initContainers", "resizePolicy"),
		fieldpath.MakePrefixMatcherOrDie("spec", "resources"),
		fieldpath.MakePrefixMatcherOrDie("spec", "volumes", fieldpath.MatchAnyPathElement(), "emptyDir", "sizeLimit"),
	)
)

func inEach(list, field string) *fieldpath.SetMatcher {
	return fieldpath.MakePrefixMatcherOrDie("spec", list, fieldpath.MatchAnyPathElement(), field)
}

// Attach takes over the writes to the two subresources.
func Attach(server *stock.Server) {
	var pods *stock.Storage
	server.TapStorage(func(s *stock.Storage) {
		if s.Resource == podsResource.GroupResource() {
			pods = s
		}
	})
	server.ServeWrites(func() (stock.Writers, error) {
		if pods == nil {
			return nil, nil
		}
		return newWriters(server, pods)
	})
}

func newWriters(server *stock.Server, pods *stock.Storage) (stock.Writers, error) {
	// The other arguments are for the subresources that reach a kubelet or evict.
	storage, err := podstorage.NewStorage(pods.Share(), nil, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	typeConverter, err := server.TypeConverter(podKind)
	if err != nil {
		return nil, err
	}

	writers := stock.Writers{}
	for name, subresource := range map[string]struct {
		store  rest.Patcher
		fields fieldpath.Filter
	}{
		"resize":              {storage.Resize, resizeFields},
		"ephemeralcontainers": {storage.EphemeralContainers, ephemeralContainersFields},
	} {
		key := stock.Subresource{Of: podsResource, Name: name}
		scope := server.Scope(key, podKind, true, server.Config().EquivalentResourceRegistry)
		scope.HubGroupVersion = core.SchemeGroupVersion
		scope.FieldManager, err = managedfields.NewDefaultFieldManager(typeConverter, scope.UnsafeConvertor, scope.Defaulter, scope.Creater,
			podKind, scope.HubGroupVersion, name, map[fieldpath.APIVersion]fieldpath.Filter{"v1": subresource.fields})
		if err != nil {
			return nil, err
		}
		admit, patchTypes := server.Config().AdmissionControl, stock.PatchTypes(true)
		// The handlers reassign their admission chain when they run, so each serves one request.
		writers[key] = stock.Instrument(&scope, false, func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodPut {
				handlers.UpdateResource(subresource.store, &scope, admit)(w, req)
				return
			}
			handlers.PatchResource(subresource.store, &scope, admit, patchTypes)(w, req)
		})
	}
	return writers, nil
}
