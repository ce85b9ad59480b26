package main

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
)

func deploymentOf(app *WebApp) *appsv1ac.DeploymentApplyConfiguration {
	podName := corev1ac.EnvVarSource().WithFieldRef(corev1ac.ObjectFieldSelector().WithFieldPath("metadata.name"))
	container := corev1ac.Container().
		WithName("web").
		WithImage(app.Spec.Image).
		WithPorts(corev1ac.ContainerPort().WithName("http").WithContainerPort(80)).
		WithEnv(corev1ac.EnvVar().WithName("POD_NAME").WithValueFrom(podName))
	return appsv1ac.Deployment(app.Name, app.Namespace).
		WithOwnerReferences(controlledBy(app)).
		WithSpec(appsv1ac.DeploymentSpec().
			// The library leaves the count as it is while an autoscaler targets the Deployment.
			WithReplicas(app.Spec.Replicas).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(podLabels(app))).
			WithTemplate(corev1ac.PodTemplateSpec().WithLabels(podLabels(app)).WithSpec(corev1ac.PodSpec().WithContainers(container))))
}

func serviceOf(app *WebApp) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(app.Name, app.Namespace).
		WithOwnerReferences(controlledBy(app)).
		WithSpec(corev1ac.ServiceSpec().
			WithSelector(podLabels(app)).
			WithPorts(corev1ac.ServicePort().WithPort(80).WithTargetPort(intstr.FromString("http"))))
}

func podLabels(app *WebApp) map[string]string {
	return map[string]string{"demo.example.com/webapp": app.Name}
}

func controlledBy(app *WebApp) *metav1ac.OwnerReferenceApplyConfiguration {
	return metav1ac.OwnerReference().WithAPIVersion(groupVersion.String()).WithKind("WebApp").WithName(app.Name).WithUID(app.UID).WithController(true)
}
