package scaling

import (
	"context"
	"errors"
	"fmt"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/scale"
)

// Workload is a handle on one scalable object, by name. It holds none of the object's state, and is safe
// for concurrent use.
type Workload struct {
	client  *Client
	kind    *kind
	ref     Ref
	scales  scale.ScaleInterface
	objects dynamic.ResourceInterface
}

// Ref returns the workload's name, with the version that discovery chose.
func (w *Workload) Ref() Ref { return w.ref }

// GroupVersionKind returns the workload's kind, at the version that discovery chose.
func (w *Workload) GroupVersionKind() schema.GroupVersionKind {
	return w.kind.resource.GroupVersion().WithKind(w.kind.name)
}

// Resource returns a client for the workload's main resource, in its namespace.
func (w *Workload) Resource() dynamic.ResourceInterface { return w.objects }

// String returns the TYPE/NAME that kubectl accepts, such as "deployment/web".
func (w *Workload) String() string { return w.kind.String() + "/" + w.ref.Name }

// wrap puts the workload's name on an error of the server's.
func (w *Workload) wrap(err error) error {
	return fmt.Errorf("%s: %w", w, err)
}

// getScale reads /scale. Stock answers 500 for a custom resource whose count is unset. That becomes the
// Scale of 0 that truescale serves, with the UID and resourceVersion if the caller may read the object.
func (w *Workload) getScale(ctx context.Context) (*autoscalingv1.Scale, error) {
	current, err := w.scales.Get(ctx, w.kind.resource.GroupResource(), w.ref.Name, metav1.GetOptions{})
	if !isCountUnset(err) {
		return current, err
	}
	unset := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Namespace: w.ref.Namespace, Name: w.ref.Name}}
	object, err := w.objects.Get(ctx, w.ref.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return unset, nil
	}
	if err != nil {
		return nil, err
	}
	// The count may have been set between the two reads. If it is still unset, it was so in object.
	current, err = w.scales.Get(ctx, w.kind.resource.GroupResource(), w.ref.Name, metav1.GetOptions{})
	if !isCountUnset(err) {
		return current, err
	}
	unset.UID, unset.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	return unset, nil
}

// integer returns the number at path, or Unknown.
func integer(object *unstructured.Unstructured, path ...string) int32 {
	n, found, err := unstructured.NestedInt64(object.Object, path...)
	if !found || err != nil || n < 0 || n != int64(int32(n)) {
		return Unknown
	}
	return int32(n)
}

// The server gives the next three answers no reason or cause of their own, so only the text tells them.

func isCountUnset(err error) bool {
	return apierrors.IsInternalError(err) && says(err, "the spec replicas field") && says(err, "does not exist")
}

func isAdmissionNotReady(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "not yet ready to handle request")
}

// lacksRight tells the authorizer's 403 for verb from the 403 of an admission policy.
func lacksRight(err error, verb string) bool {
	return apierrors.IsForbidden(err) && says(err, `" cannot `+verb+` resource "`)
}

func says(err error, text string) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && strings.Contains(status.Status().Message, text)
}
