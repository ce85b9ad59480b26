package ownership_test

import (
	"context"
	"fmt"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// An operator has just created an autoscaler for a Deployment. It hands the replica count over if a deploy
// that drops the count would otherwise reset it.
func Example() {
	config, err := rest.InClusterConfig()
	if err == nil {
		err = protectCount(context.Background(), config)
	}
	if err != nil {
		log.Print(err)
	}
}

func protectCount(ctx context.Context, config *rest.Config) error {
	workloads, err := scaling.NewForConfig(config)
	if err != nil {
		return err
	}
	client, err := ownership.NewForConfig(config)
	if err != nil {
		return err
	}
	web, err := workloads.Find(ctx, scaling.Ref{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: "shop", Name: "web"})
	if err != nil {
		return err
	}
	current, err := web.Ownership(ctx)
	if err != nil {
		return err
	}
	predictions, err := client.Forecast(ctx, current, ownership.ForecastOptions{Workload: web, Autoscaled: true})
	if err != nil {
		return err
	}
	for _, prediction := range predictions {
		fmt.Println(prediction.Message)
		if prediction.Handover {
			_, err := client.Handover(ctx, web, ownership.HandoverOptions{})
			return err
		}
	}
	return nil
}

// The autoscaler has been deleted. Give the replica count back to the manifest, whoever owns it now.
func ExampleClient_Release() {
	var client *ownership.Client // from NewForConfig
	var web *scaling.Workload    // from scaling.Client.Find

	result, err := client.Release(context.Background(), web, ownership.ReleaseOptions{})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("released", result.Released, "at", result.Before.Replicas, "replicas")
}
