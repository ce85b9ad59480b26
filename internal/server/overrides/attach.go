package overrides

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"

	"github.com/truescale/truescale/internal/server/storagetap"
	"github.com/truescale/truescale/internal/server/writetap"
)

// Kinds finds the replica count of a resource.
type Kinds interface {
	// CountOf returns nil for a resource that has no replica count.
	CountOf(context.Context, schema.GroupVersionResource) (scalefieldmanager.Count, error)
	// OwnedFields returns the field that a managedFields entry of each API version holds if it owns the count.
	OwnedFields(context.Context, schema.GroupVersionResource) (map[string][]string, error)
}

// Reporter reports on the writes of one server.
type Reporter struct {
	kinds  Kinds
	events record.EventRecorder
}

// Attach adds a Reporter to the storage of the server that is built from config. The caller must add
// [Reporter.Watch] and [Reporter.Plugin].
func Attach(config *app.Config, kinds Kinds) (*Reporter, error) {
	kube := config.KubeAPIs.ControlPlane.Generic
	events, err := newEventRecorder(kube.LoopbackClientConfig)
	if err != nil {
		return nil, err
	}
	registerMetrics()

	for _, getter := range []*generic.RESTOptionsGetter{&kube.RESTOptionsGetter, &config.ApiExtensions.ExtraConfig.CRDRESTOptionsGetter} {
		*getter = storagetap.Tap(*getter, func(s *storagetap.Storage) { s.Interface = observedStorage{s.Interface} })
	}
	return &Reporter{kinds: kinds, events: events}, nil
}

// request is the state of one write to a main resource.
type request struct {
	*Reporter
	write   *writetap.Write
	warning *writetap.Warning
	// changing is nil unless the latest attempt asked for another replica count.
	changing *scalable
}

// scalable is a kind, and where it has its replica count.
type scalable struct {
	kind  schema.GroupVersionKind
	count scalefieldmanager.Count
}

type requestKey struct{}

// requestFrom returns nil if the request is no write to a main resource.
func requestFrom(ctx context.Context) *request {
	r, _ := ctx.Value(requestKey{}).(*request)
	return r
}

// Watch is the Reporter's [writetap.Watcher].
func (r *Reporter) Watch(ctx context.Context, write *writetap.Write) context.Context {
	if write.Subresource != "" {
		return ctx
	}
	return context.WithValue(ctx, requestKey{}, &request{Reporter: r, write: write, warning: write.NewWarning()})
}

// logged deals with an error of the Reporter, which is no reason to fail a write.
func (r *request) logged(ctx context.Context, err error) {
	if err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot report on a write of the replica count", "resource", r.write.Resource)
	}
}

// Plugin returns the Reporter's admission plugin, which must run before those that others configure.
func (*Reporter) Plugin() admission.Interface { return plugin{} }

type plugin struct{}

var (
	_ admission.MutationInterface   = plugin{}
	_ admission.ValidationInterface = plugin{}
)

// Handles implements admission.Interface. An attempt of an apply is a creation if the object has just gone.
func (plugin) Handles(operation admission.Operation) bool {
	return operation == admission.Update || operation == admission.Create
}

// Admit implements admission.MutationInterface. It runs once in each attempt, and mutates nothing.
func (plugin) Admit(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	r := requestFrom(ctx)
	if r == nil {
		return nil
	}
	r.changing = nil
	if attributes.GetOperation() == admission.Create {
		return nil
	}
	count, err := r.kinds.CountOf(ctx, r.write.Resource)
	r.logged(ctx, err)
	if count != nil && writetap.ChangeOf(count, attributes.GetOldObject(), attributes.GetObject()) != nil {
		r.changing = &scalable{kind: attributes.GetKind(), count: count}
	}
	return nil
}

// Validate implements admission.ValidationInterface. It refuses nothing.
func (plugin) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	if r := requestFrom(ctx); r != nil && r.changing != nil && attributes.IsDryRun() {
		found, err := r.judgeChange(ctx, attributes.GetOldObject(), attributes.GetObject())
		r.logged(ctx, err)
		if found != nil {
			r.warn(found)
		}
	}
	return nil
}

// observedStorage reports on each update when it has ended.
type observedStorage struct {
	storage.Interface
}

// GuaranteedUpdate implements storage.Interface.
func (s observedStorage) GuaranteedUpdate(ctx context.Context, key string, stored runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, tryUpdate storage.UpdateFunc, cached runtime.Object) error {
	r := requestFrom(ctx)
	if r == nil {
		return s.Interface.GuaranteedUpdate(ctx, key, stored, ignoreNotFound, preconditions, tryUpdate, cached)
	}

	var live runtime.Object
	result := s.Interface.GuaranteedUpdate(ctx, key, stored, ignoreNotFound, preconditions,
		func(input runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
			live = input
			return tryUpdate(input, meta)
		}, cached)

	var found *finding
	var err error
	if result != nil {
		found, err = r.judgeRefusal(ctx, live, result)
	} else if r.changing != nil {
		found, err = r.judgeChange(ctx, live, stored)
	}
	r.logged(ctx, err)
	if found != nil {
		r.report(ctx, found)
	}
	return result
}
