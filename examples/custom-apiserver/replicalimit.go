package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
)

// limitAnnotation, on a namespace, is the most replicas that a Deployment in it may have.
const limitAnnotation = "example.com/max-replicas"

// replicaLimit refuses to grow a Deployment past its namespace's limit.
type replicaLimit struct {
	*admission.Handler
	client kubernetes.Interface
}

var (
	_ admission.ValidationInterface          = (*replicaLimit)(nil)
	_ initializer.WantsExternalKubeClientSet = (*replicaLimit)(nil)
)

func newReplicaLimit(io.Reader) (admission.Interface, error) {
	return &replicaLimit{Handler: admission.NewHandler(admission.Create, admission.Update)}, nil
}

// SetExternalKubeClientSet is called by the server before it serves.
func (l *replicaLimit) SetExternalKubeClientSet(client kubernetes.Interface) {
	l.client = client
}

// ValidateInitialization stops the server from starting with a plugin that cannot work.
func (l *replicaLimit) ValidateInitialization() error {
	if l.client == nil {
		return errors.New("the server gave the plugin no client")
	}
	return nil
}

// Validate judges only a count that grows, so that a Deployment above the limit can still be mended.
func (l *replicaLimit) Validate(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	wanted := replicas(request.GetObject())
	if request.GetResource().GroupResource() != apps.Resource("deployments") || wanted <= replicas(request.GetOldObject()) {
		return nil
	}
	namespace, err := l.client.CoreV1().Namespaces().Get(ctx, request.GetNamespace(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	text, limited := namespace.Annotations[limitAnnotation]
	if !limited {
		return nil
	}
	limit, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return admission.NewForbidden(request, fmt.Errorf("annotation %s of namespace %s is %q: set it to a whole number", limitAnnotation, namespace.Name, text))
	}
	if wanted > int32(limit) {
		return admission.NewForbidden(request, fmt.Errorf("namespace %s allows at most %d replicas, not %d", namespace.Name, limit, wanted))
	}
	return nil
}

// replicas reads the server's internal types. A write to /scale arrives as a Scale.
func replicas(object runtime.Object) int32 {
	switch object := object.(type) {
	case *apps.Deployment:
		return object.Spec.Replicas
	case *autoscaling.Scale:
		return object.Spec.Replicas
	default:
		return 0
	}
}
