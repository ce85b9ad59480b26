// Writer creates and changes a Deployment in both modes, and prints each image that is stored. It then prints how
// many managers own the count. It stands for a user of the library whose client-go no controller-runtime supports yet.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/client/scaling"
)

func main() {
	kubeconfig, namespace := os.Args[1], os.Args[2]
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	// The library must see the owners all the same.
	config.DropManagedFields = true
	for _, mode := range []apply.Mode{apply.ModeUpdate, apply.ModeApply, apply.ModeUpdate} {
		manager, err := apply.NewManager(config, apply.Options{Project: "acme", Component: "writer", Mode: mode})
		if err != nil {
			log.Fatal(err)
		}
		labels := map[string]string{"app": "web"}
		desired := appsv1ac.Deployment("web", namespace).WithSpec(appsv1ac.DeploymentSpec().WithReplicas(2).
			WithSelector(metav1ac.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(corev1ac.PodTemplateSpec().WithLabels(labels).
				WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName(string(mode)).WithImage("web:" + string(mode))))))
		stored, err := apply.For[*appsv1.Deployment](manager, appsv1.SchemeGroupVersion.WithResource("deployments")).CreateOrWrite(context.Background(), desired)
		if err != nil {
			log.Fatal(err)
		}
		for _, container := range stored.Spec.Template.Spec.Containers {
			fmt.Println(container.Image)
		}
	}

	scaler, err := scaling.NewForConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	workload, err := scaler.Find(context.Background(), scaling.Ref{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: namespace, Name: "web"})
	if err != nil {
		log.Fatal(err)
	}
	ownership, err := workload.Ownership(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("owners:%d\n", len(ownership.Owners))
}
