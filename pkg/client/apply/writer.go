package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/cache"
)

// A Writer writes objects of one resource as one [Manager]. It is safe for
// concurrent use. Its methods return the object as it was stored, and never
// change their arguments.
type Writer[T metav1.Object] struct {
	manager  *Manager
	resource schema.GroupVersionResource
}

// For returns the manager's Writer for a resource. T is the pointer type of the
// results, such as *appsv1.Deployment or *unstructured.Unstructured. It needs no
// scheme.
func For[T metav1.Object](manager *Manager, resource schema.GroupVersionResource) *Writer[T] {
	return &Writer[T]{manager: manager, resource: resource}
}

// Create creates the object that desired describes, and fails if it exists. The manager then owns the
// fields of desired, but not the fields that the server defaulted, just as after a [Writer.Write].
func (w *Writer[T]) Create(ctx context.Context, desired Desired) (T, error) {
	content, err := decodeDesired(desired)
	if err != nil {
		var none T
		return none, fmt.Errorf("create %s: %w", w.resource.GroupResource(), err)
	}
	return w.run(ctx, "create", content.object, func(write *write) (*unstructured.Unstructured, error) {
		return write.create(ctx, content)
	})
}

// CreateOrWrite is [Writer.Create] if no object has the name in desired, and [Writer.Write] if one has. If desired has
// a controller reference and that object has another, it fails with [ErrOtherController].
func (w *Writer[T]) CreateOrWrite(ctx context.Context, desired Desired, options ...WriteOption) (T, error) {
	content, err := decodeDesired(desired)
	if err != nil {
		var none T
		return none, fmt.Errorf("create or write %s: %w", w.resource.GroupResource(), err)
	}
	return w.run(ctx, "create or write", content.object, func(write *write) (*unstructured.Unstructured, error) {
		for _, option := range options {
			option(write)
		}
		return write.createOrWrite(ctx, content, writeObject(desired))
	})
}

// Write sets the fields of desired on obj, outside its status, and removes the fields that the manager
// set before and that desired leaves out. If the resource has no status subresource, status is a field
// like any other.
//
// A replica count that an autoscaler is in charge of is left as it is, unless the write has [TakeReplicas].
func (w *Writer[T]) Write(ctx context.Context, obj metav1.Object, desired Desired, options ...WriteOption) (T, error) {
	return w.change(ctx, "write", obj, "", options, writeObject(desired))
}

// WriteStatus is like [Writer.Write] for the status, but leaves the conditions that the Manager sets with
// [Writer.SetCondition]. A condition of a type that the Manager has not set since it was made is removed only if
// desired has a list of conditions. A lastTransitionTime in that list is treated as SetCondition treats it.
func (w *Writer[T]) WriteStatus(ctx context.Context, obj metav1.Object, desired Desired, options ...WriteOption) (T, error) {
	return w.change(ctx, "write the status of", obj, status, options, writeStatus(desired))
}

// SetCondition adds or replaces one condition in status.conditions, and keeps the
// rest of the status. While the condition's status stays the same, so does its
// lastTransitionTime. Otherwise that is the one given, or now.
func (w *Writer[T]) SetCondition(ctx context.Context, obj metav1.Object, condition metav1.Condition, options ...WriteOption) (T, error) {
	return w.change(ctx, fmt.Sprintf("set condition %q on", condition.Type), obj, status, options, setCondition(condition))
}

// RemoveCondition removes the condition of the given type, whoever set it. It
// succeeds if there is none.
func (w *Writer[T]) RemoveCondition(ctx context.Context, obj metav1.Object, conditionType string, options ...WriteOption) (T, error) {
	return w.change(ctx, fmt.Sprintf("remove condition %q from", conditionType), obj, status, options, removeCondition(conditionType))
}

func (w *Writer[T]) change(ctx context.Context, verb string, obj metav1.Object, subresource string, options []WriteOption, edit edit) (T, error) {
	if isNil(obj) {
		var none T
		return none, fmt.Errorf("%s %s: %w: the object is nil", verb, w.resource.GroupResource(), ErrInvalid)
	}
	return w.run(ctx, verb, obj, func(write *write) (*unstructured.Unstructured, error) {
		write.subresource = subresource
		for _, option := range options {
			option(write)
		}
		return write.change(ctx, edit)
	})
}

// run does what every method needs around its requests. It counts the call, converts the result to T,
// and adds the object's name to an error.
func (w *Writer[T]) run(ctx context.Context, verb string, obj metav1.Object, do func(*write) (*unstructured.Unstructured, error)) (result T, err error) {
	w.manager.counters.writes.Inc()
	stored, err := w.withKind(ctx, obj, do)
	if err == nil {
		result, err = convert[T](stored)
	}
	if err != nil {
		return result, fmt.Errorf("%s %s %q as %s: %w", verb, w.resource.GroupResource(), cache.MetaObjectToName(obj), w.manager.name, err)
	}
	return result, nil
}

// withKind calls do with a write for the resource's kind. If the write does not fit the kind, the CRD may have changed
// since the kind was loaded. Then the write is tried once more, provided that the cache loads the kind again.
func (w *Writer[T]) withKind(ctx context.Context, obj metav1.Object, do func(*write) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	try := func(k *kind) (*unstructured.Unstructured, error) {
		write, err := w.manager.newWrite(w.resource, k, obj)
		if err != nil {
			return nil, err
		}
		write.blank = blank[T](k)
		return do(write)
	}
	cached, err := w.manager.kinds.Get(ctx, w.resource)
	if err != nil {
		return nil, err
	}
	stored, misfit := try(cached)
	if !errors.Is(misfit, errMisfit) {
		return stored, misfit
	}
	w.manager.kinds.Invalidate(w.resource, cached)
	latest, err := w.manager.kinds.Get(ctx, w.resource)
	switch {
	case err != nil:
		return nil, err
	case latest == cached:
		return nil, misfit
	}
	return try(latest)
}

func convert[T metav1.Object](stored *unstructured.Unstructured) (T, error) {
	var result, none T
	data, err := stored.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		return none, fmt.Errorf("the object was written, but does not decode as %s: %w", reflect.TypeFor[T](), err)
	}
	return result, nil
}

func isNil(obj metav1.Object) bool {
	value := reflect.ValueOf(obj)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}
