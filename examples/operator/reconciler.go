package main

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/truescale/truescale/pkg/client/apply"
)

// A reconciler reads from controller-runtime's cache, and writes through the library.
type reconciler struct {
	cache       client.Reader
	webApps     *apply.Writer[*WebApp]
	deployments *apply.Writer[*appsv1.Deployment]
	services    *apply.Writer[*corev1.Service]
}

func addReconciler(manager ctrl.Manager, mode apply.Mode) (*reconciler, error) {
	cache := manager.GetCache()
	fieldManager, err := apply.NewManager(manager.GetConfig(), apply.Options{
		Project:   "webapp",
		Component: "operator",
		Mode:      mode,
		Metrics:   metrics.Registry,
		Cache: apply.Cache{
			Get: func(ctx context.Context, key types.NamespacedName, into apply.Object) error {
				return cache.Get(ctx, key, into)
			},
			ListAutoscalers: func(ctx context.Context, namespace string, into *autoscalingv2.HorizontalPodAutoscalerList) error {
				return cache.List(ctx, into, client.InNamespace(namespace))
			},
		},
	})
	if err != nil {
		return nil, err
	}
	r := &reconciler{
		cache:       cache,
		webApps:     apply.For[*WebApp](fieldManager, groupVersion.WithResource("webapps")),
		deployments: apply.For[*appsv1.Deployment](fieldManager, appsv1.SchemeGroupVersion.WithResource("deployments")),
		services:    apply.For[*corev1.Service](fieldManager, corev1.SchemeGroupVersion.WithResource("services")),
	}
	return r, ctrl.NewControllerManagedBy(manager).
		For(&WebApp{}).
		Owns(&appsv1.Deployment{}).
		Owns(&corev1.Service{}).
		// When the autoscaler of a Deployment is deleted, the WebApp's replica count applies again.
		Watches(&autoscalingv2.HorizontalPodAutoscaler{}, handler.EnqueueRequestsFromMapFunc(targetOf)).
		Complete(r)
}

// targetOf names the WebApp that an autoscaler may concern. A WebApp and its Deployment have the same name.
func targetOf(_ context.Context, object client.Object) []ctrl.Request {
	hpa := object.(*autoscalingv2.HorizontalPodAutoscaler)
	return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: hpa.Namespace, Name: hpa.Spec.ScaleTargetRef.Name}}}
}

// Reconcile states all that it wants, every time. The library sends only what changes something.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &WebApp{}
	if err := r.cache.Get(ctx, request.NamespacedName, app); err != nil || app.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	err := r.reconcile(ctx, app)
	if errors.Is(err, apply.ErrDeleted) || errors.Is(err, apply.ErrReplaced) {
		// A successor comes with an event of its own.
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, err
}

func (r *reconciler) reconcile(ctx context.Context, app *WebApp) error {
	deployment, err := r.deployments.CreateOrWrite(ctx, deploymentOf(app))
	if err != nil {
		return err
	}
	if _, err := r.services.CreateOrWrite(ctx, serviceOf(app)); err != nil {
		return err
	}
	status := WebAppStatus{
		ObservedGeneration: app.Generation,
		Replicas:           deployment.Status.Replicas,
		ReadyReplicas:      deployment.Status.ReadyReplicas,
		Selector:           metav1.FormatLabelSelector(deployment.Spec.Selector),
	}
	if _, err := r.webApps.WriteStatus(ctx, app, &WebApp{Status: status}); err != nil {
		return err
	}
	_, err = r.webApps.SetCondition(ctx, app, readiness(app, deployment))
	return err
}

// readiness goes by the Deployment's replica count, which may be an autoscaler's.
func readiness(app *WebApp, deployment *appsv1.Deployment) metav1.Condition {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	ready := metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionFalse,
		Reason:             "Progressing",
		Message:            fmt.Sprintf("%d of %d replicas are ready", status.ReadyReplicas, wanted),
		ObservedGeneration: app.Generation,
	}
	if status.ObservedGeneration == deployment.Generation && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.ReadyReplicas == wanted {
		ready.Status, ready.Reason = metav1.ConditionTrue, "Available"
	}
	return ready
}
