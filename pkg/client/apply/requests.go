package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

// read returns the target as it is now.
func (w *write) read(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := w.readByName(ctx)
	if err == nil && live.GetUID() != w.target.GetUID() {
		return nil, ErrReplaced
	}
	return live, err
}

// readByName returns the object that has the target's name now.
func (w *write) readByName(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := w.objects.Get(ctx, w.target.GetName(), metav1.GetOptions{})
	switch {
	case kinds.IsUnknownURL(err):
		return nil, fmt.Errorf("%w: the server no longer serves %s in %q", errMisfit, w.resource.Resource, w.resource.GroupVersion())
	case apierrors.IsNotFound(err):
		return nil, ErrDeleted
	}
	return live, err
}

// apply sends a server-side apply. The UID in the body keeps it from creating the object, and from
// changing a new object of the same name.
//
// It also carries the resourceVersion if the caller asked for that, if the body depends on who owns
// the replica count, or if it is for the status. The status of custom resources, FlowSchemas and
// PriorityLevelConfigurations ignores the UID.
func (w *write) apply(ctx context.Context, live *unstructured.Unstructured, p *plan) (*unstructured.Unstructured, error) {
	body := p.object.DeepCopy()
	body.SetUID(live.GetUID())
	if w.guarded || p.readsOwners || w.subresource == status {
		body.SetResourceVersion(live.GetResourceVersion())
	}
	stored, err := w.objects.Apply(ctx, live.GetName(), body, metav1.ApplyOptions{FieldManager: w.name, Force: !w.noForce}, subresources(w.subresource)...)
	return stored, asConflictError(err)
}

// replace stores next in the place of live, and fails with a conflict if live is no longer current.
// ModeUpdate sends an update and ModeApply a patch, so that each mode needs permission for only one of
// those verbs.
func (w *write) replace(ctx context.Context, live, next *unstructured.Unstructured, subresource string) (*unstructured.Unstructured, error) {
	if reflect.DeepEqual(live.Object, next.Object) {
		return live, nil
	}
	if w.mode == ModeUpdate {
		return w.objects.Update(ctx, next, metav1.UpdateOptions{FieldManager: w.name}, subresources(subresource)...)
	}
	patch, err := replacementPatch(live, next)
	if err != nil {
		return nil, err
	}
	return w.objects.Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: w.name}, subresources(subresource)...)
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// replacementPatch is a JSON patch that replaces the top-level fields that differ.
// It sets the resourceVersion rather than testing it, which makes a mismatch a 409.
func replacementPatch(live, next *unstructured.Unstructured) ([]byte, error) {
	operations := []patchOperation{{"add", "/metadata/resourceVersion", live.GetResourceVersion()}}
	for field, value := range next.Object {
		if !reflect.DeepEqual(value, live.Object[field]) {
			operations = append(operations, patchOperation{"add", "/" + pointerEscaper.Replace(field), value})
		}
	}
	for field := range live.Object {
		if _, kept := next.Object[field]; !kept {
			// Removing a field that another writer has just removed would be a 422.
			path := "/" + pointerEscaper.Replace(field)
			operations = append(operations, patchOperation{"add", path, nil}, patchOperation{"remove", path, nil})
		}
	}
	return json.Marshal(operations)
}

func subresources(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}
