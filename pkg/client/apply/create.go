package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// create sends a plain Create in both modes, because an apply cannot require that the object does not
// exist yet.
func (w *write) create(ctx context.Context, content *desiredContent) (*unstructured.Unstructured, error) {
	if w.target.GetUID() != "" {
		return nil, fmt.Errorf("%w: the object has a UID, so it exists or was deleted; use Write, or clear the UID to make a new one", ErrInvalid)
	}
	d, err := w.declare(content)
	if err != nil {
		return nil, err
	}
	stored, err := w.objects.Create(ctx, d.object, metav1.CreateOptions{FieldManager: w.name})
	if err != nil {
		return nil, err
	}
	w.target = stored
	return w.finish(ctx, stored, &plan{declaration: d}, false)
}

// createOrWrite writes the object that has the target's name, or creates it if there is none.
func (w *write) createOrWrite(ctx context.Context, content *desiredContent, edit edit) (*unstructured.Unstructured, error) {
	if w.target.GetName() == "" || w.target.GetUID() != "" || w.guarded {
		return nil, fmt.Errorf("%w: CreateOrWrite needs a name, and takes neither a UID nor IfUnchanged; for an object that you have read, use Write", ErrInvalid)
	}
	controller := metav1.GetControllerOf(content.object)
	checked := func(ctx context.Context, w *write, live *unstructured.Unstructured) (*plan, error) {
		if other := metav1.GetControllerOf(live); controller != nil && other != nil && other.UID != controller.UID {
			return nil, fmt.Errorf("%w: %s %q with UID %s", ErrOtherController, other.Kind, other.Name, other.UID)
		}
		return edit(ctx, w, live)
	}
	if cached := w.unchangedInCache(ctx, checked); cached != nil {
		return cached, nil
	}
	for attempts := 1; ; attempts++ {
		w.target = content.object
		stored, err := w.readByName(ctx)
		switch {
		case errors.Is(err, ErrDeleted):
			stored, err = w.create(ctx, content)
		case err == nil:
			stored, err = w.adopt(ctx, stored, checked)
		}
		// Somebody else may have created or deleted the object since the read.
		if !apierrors.IsAlreadyExists(err) && !errors.Is(err, ErrDeleted) && !errors.Is(err, ErrReplaced) {
			return stored, err
		}
		w.counters.conflicts.Inc()
		if attempts == maxAttempts {
			return nil, fmt.Errorf("%w: it was created or deleted during each attempt", ErrContended)
		}
		w.counters.retries.Inc()
	}
}

// adopt makes live the target, and edits it.
func (w *write) adopt(ctx context.Context, live *unstructured.Unstructured, edit edit) (*unstructured.Unstructured, error) {
	w.target = live
	unlock, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return w.changeFrom(ctx, live, edit)
}
