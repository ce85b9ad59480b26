package stock

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"unicode"

	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/storage"
)

// FieldManagerOf returns the FieldManager that has served a write. The handlers pass their request scope to
// admission plugins, and it holds that.
func FieldManagerOf(objects admission.ObjectInterfaces) *managedfields.FieldManager {
	return objects.(*handlers.RequestScope).FieldManager
}

// WriteOptionsOf returns the options of an update or a patch, with the field manager that managedFields will
// name. Options that do not parse are left for the handler to refuse.
func WriteOptionsOf(req *http.Request) metav1.PatchOptions {
	var options metav1.PatchOptions
	_ = metascheme.ParameterCodec.DecodeParameters(req.URL.Query(), metav1.SchemeGroupVersion, &options)

	// A request that names no field manager gets the product of its User-Agent header.
	product, _, _ := strings.Cut(req.UserAgent(), "/")
	product = strings.Join(strings.FieldsFunc(product, func(r rune) bool { return !unicode.IsPrint(r) }), "")
	product = strings.ToValidUTF8(product[:min(len(product), validation.FieldManagerMaxLength)], "")
	options.FieldManager = cmp.Or(options.FieldManager, product, "unknown")
	return options
}

// Attempts intercepts the attempts of the updates of an object. Admission cannot do that, because an apply
// that conflicts ends before it.
type Attempts interface {
	// Around returns what the update in ctx runs for each attempt, in place of attempt.
	Around(ctx context.Context, attempt storage.UpdateFunc) storage.UpdateFunc
	// BeforeDryRun is called before the one attempt of a dry run of an apply. It may mutate live.
	BeforeDryRun(ctx context.Context, live runtime.Object)
}

// InterceptAttempts adds attempts to the storage of every built-in kind and custom resource.
func (s *Server) InterceptAttempts(attempts Attempts) {
	intercept := func(s *Storage) { s.Interface = interceptedStorage{Interface: s.Interface, attempts: attempts} }
	s.TapStorage(intercept)
	s.tapCustomStorage(intercept)
}

type interceptedStorage struct {
	storage.Interface
	attempts Attempts
}

// GuaranteedUpdate implements storage.Interface.
func (s interceptedStorage) GuaranteedUpdate(ctx context.Context, key string, destination runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, tryUpdate storage.UpdateFunc, cached runtime.Object) error {
	return s.Interface.GuaranteedUpdate(ctx, key, destination, ignoreNotFound, preconditions, s.attempts.Around(ctx, tryUpdate), cached)
}

// Get implements storage.Interface. A dry run never reaches GuaranteedUpdate: the registry reads the object and
// makes the attempt itself. It accepts a missing object only if the request may create one, as an apply may.
func (s interceptedStorage) Get(ctx context.Context, key string, options storage.GetOptions, obj runtime.Object) error {
	if err := s.Interface.Get(ctx, key, options, obj); err != nil || !options.IgnoreNotFound {
		return err
	}
	s.attempts.BeforeDryRun(ctx, obj)
	return nil
}
