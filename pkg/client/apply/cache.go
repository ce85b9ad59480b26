package apply

import (
	"context"
	"reflect"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// An Object is a Kubernetes object, as controller-runtime's client.Object is.
type Object interface {
	metav1.Object
	runtime.Object
}

// A Cache gives a [Manager] the copies that the controller's informers hold. Both functions are optional.
//
// The cache is believed only when it shows that a write has nothing to change. In every other case, and after any
// error, the manager asks the server. A cache that lags behind another writer can thus hide a change for a moment,
// so the controller must reconcile when the cached object changes.
type Cache struct {
	// Get copies an object into into, which has the type of the [Writer]'s results. A copy without managedFields
	// is of no use.
	Get func(ctx context.Context, key types.NamespacedName, into Object) error
	// ListAutoscalers copies the HorizontalPodAutoscalers of a namespace into into.
	ListAutoscalers func(ctx context.Context, namespace string, into *autoscalingv2.HorizontalPodAutoscalerList) error
}

type objectKey struct {
	resource schema.GroupResource
	name     types.NamespacedName
}

func (w *write) key(object metav1.Object) objectKey {
	return objectKey{w.resource.GroupResource(), types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}}
}

// blank returns a new T of kind k, or nil if T is no pointer to an Object.
func blank[T metav1.Object](k *kind) Object {
	if reflect.TypeFor[T]().Kind() != reflect.Pointer {
		return nil
	}
	object, ok := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(Object)
	if ok {
		object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	}
	return object
}

// unchangedInCache returns the cache's copy of the target if the edit has nothing to change in it, or else nil.
// Errors are left for the attempt on the server's copy to find.
func (w *write) unchangedInCache(ctx context.Context, edit edit) *unstructured.Unstructured {
	// Only the server can tell that an object still has a resourceVersion.
	if w.cache.Get == nil || w.blank == nil || w.guarded {
		return nil
	}
	if err := w.cache.Get(ctx, w.key(w.target).name, w.blank); err != nil || !w.isRecent(w.blank) {
		return nil
	}
	content, err := decodeObject(w.blank)
	if err != nil {
		return nil
	}
	cached := &unstructured.Unstructured{Object: content}
	cached.SetGroupVersionKind(w.kind.GroupVersionKind)
	if !w.isComplete(cached) || w.needsMigration(cached) {
		return nil
	}
	trial := *w
	trial.cached = true
	if p, err := edit(ctx, &trial, cached); err != nil || !p.changesNothing {
		return nil
	}
	return cached
}

// isRecent reports whether the cache's copy is of the target, and no older than the caller's copy or the manager's
// last write. A controller often ignores the event for its own write, so nothing would make up for that lag.
func (w *write) isRecent(cached metav1.Object) bool {
	if uid := w.target.GetUID(); uid != "" && uid != cached.GetUID() {
		return false
	}
	written, _ := w.written.Get(w.key(cached))
	last, _ := written.(string)
	return notOlder(cached.GetResourceVersion(), last) && notOlder(cached.GetResourceVersion(), w.target.GetResourceVersion())
}

// notOlder compares two resourceVersions of one resource. Those of an aggregated API server need not be numbers.
func notOlder(version, than string) bool {
	a, errA := strconv.ParseUint(version, 10, 64)
	b, errB := strconv.ParseUint(than, 10, 64)
	return than == "" || version == than || errA == nil && errB == nil && a > b
}

// isComplete reports whether the cache's copy has what a write goes by. A cache may strip managedFields, and its
// Go type may have no conditions.
func (w *write) isComplete(cached *unstructured.Unstructured) bool {
	own, others, err := w.owned(cached)
	if err != nil || len(cached.GetManagedFields()) == 0 {
		return false
	}
	return w.subresource != status || conditionsOf(cached.Object) != nil || !coversConditions(own.Union(others))
}

// rememberVersion notes the result of a write, for isRecent.
func (w *write) rememberVersion(stored metav1.Object) {
	if w.cache.Get != nil {
		w.written.Add(w.key(stored), stored.GetResourceVersion())
	}
}
