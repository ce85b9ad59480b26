package apply_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/apply"
)

// What a controller has at hand. The objects may come from an informer's cache.
var (
	ctx         context.Context
	manager     *apply.Manager
	deployment  *appsv1.Deployment
	certificate *unstructured.Unstructured
)

func ExampleNewManager() {
	manager, err := apply.NewManager(&rest.Config{Host: "https://127.0.0.1:6443"}, apply.Options{
		Project:        "acme",
		Component:      "issuing",
		Mode:           apply.ModeApply, // behind your feature gate
		LegacyManagers: []string{"controller"},
		Metrics:        prometheus.NewRegistry(),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(manager.Name())
	// Output: acme-issuing
}

func ExampleWriter_Write() {
	deployments := apply.For[*appsv1.Deployment](manager, appsv1.SchemeGroupVersion.WithResource("deployments"))

	// All that this controller wants. What it set before and leaves out now goes.
	desired := appsv1ac.Deployment(deployment.Name, deployment.Namespace).
		WithLabels(map[string]string{"acme.example.com/tier": "gold"}).
		WithSpec(appsv1ac.DeploymentSpec().WithPaused(false))

	stored, err := deployments.Write(ctx, deployment, desired)
	switch {
	case errors.Is(err, apply.ErrDeleted), errors.Is(err, apply.ErrReplaced):
		fmt.Println("nothing left to do")
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println("now at generation", stored.Generation)
	}
}

func ExampleWriter_CreateOrWrite() {
	deployments := apply.For[*appsv1.Deployment](manager, appsv1.SchemeGroupVersion.WithResource("deployments"))

	// The Deployment has 3 replicas unless an autoscaler is in charge of it.
	labels := map[string]string{"app": "web"}
	desired := appsv1ac.Deployment("web", "default").WithSpec(appsv1ac.DeploymentSpec().
		WithReplicas(3).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).
			WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("web").WithImage("web:1")))))

	if _, err := deployments.CreateOrWrite(ctx, desired); err != nil {
		log.Fatal(err)
	}
}

func ExampleIfUnchanged() {
	deployments := apply.For[*appsv1.Deployment](manager, appsv1.SchemeGroupVersion.WithResource("deployments"))

	// The new count depends on the old one, so a stale read must not win.
	desired := appsv1ac.Deployment(deployment.Name, deployment.Namespace).
		WithSpec(appsv1ac.DeploymentSpec().WithReplicas(*deployment.Spec.Replicas + 1))

	if _, err := deployments.Write(ctx, deployment, desired, apply.IfUnchanged()); errors.Is(err, apply.ErrStale) {
		fmt.Println("requeue")
	}
}

func ExampleLeaveReplicas() {
	deployments := apply.For[*appsv1.Deployment](manager, appsv1.SchemeGroupVersion.WithResource("deployments"))

	// The Deployment has 3 replicas until any other writer sets the count. Any other conflict is an error.
	desired := appsv1ac.Deployment(deployment.Name, deployment.Namespace).
		WithSpec(appsv1ac.DeploymentSpec().WithReplicas(3).WithMinReadySeconds(10))

	_, err := deployments.Write(ctx, deployment, desired, apply.LeaveReplicas(), apply.NoForce())
	if conflict, ok := errors.AsType[*apply.ConflictError](err); ok {
		for _, c := range conflict.Conflicts {
			fmt.Println(c.Manager, "owns", c.Field)
		}
	}
}

func ExampleWriter_SetCondition() {
	resource := schema.GroupVersionResource{Group: "acme.example.com", Version: "v1", Resource: "certificates"}
	certificates := apply.For[*unstructured.Unstructured](manager, resource)

	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Issued", ObservedGeneration: certificate.GetGeneration()}
	if _, err := certificates.SetCondition(ctx, certificate, ready); err != nil {
		log.Fatal(err)
	}
	// Another controller set this one, to ask for the work that is now done.
	if _, err := certificates.RemoveCondition(ctx, certificate, "Issuing"); err != nil {
		log.Fatal(err)
	}
}
