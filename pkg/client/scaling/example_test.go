package scaling_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// Scale a Deployment from 3 to 5, and wait until the new pods are available.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := scaleWeb(ctx); err != nil {
		log.Print(err)
	}
}

func scaleWeb(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		return err
	}
	client, err := scaling.NewForConfig(config)
	if err != nil {
		return err
	}
	web, err := client.Find(ctx, scaling.Ref{Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Namespace: "shop", Name: "web"})
	if err != nil {
		return err
	}
	change, err := web.Scale(ctx, 5, scaling.ScaleOptions{
		FieldManager:  "release-bot",
		Preconditions: scaling.Preconditions{Replicas: new(int32(3))},
	})
	if err != nil {
		return err
	}
	_, err = web.Wait(ctx, change, scaling.WaitOptions{
		Goal:     scaling.Available,
		Progress: func(s scaling.Status) { fmt.Println(s) },
	})
	return err
}

// Tell the outcomes of a wait apart.
func ExampleWorkload_Wait() {
	var db *scaling.Workload // from Client.Find
	ctx := context.Background()

	_, err := db.Wait(ctx, scaling.Change{To: 0}, scaling.WaitOptions{Goal: scaling.OldPodsGone})
	var superseded *scaling.SupersededError
	var timeout *scaling.TimeoutError
	switch {
	case err == nil:
		fmt.Println("no pod is left: the volume can be restored")
	case errors.As(err, &superseded):
		fmt.Println("started again by", superseded.By)
	case errors.As(err, &timeout) && timeout.Last != nil:
		fmt.Println(timeout.Last.OldPods, "pods are left:", timeout.Last.Blocker.Message)
	default:
		fmt.Println(err)
	}
}

func ExampleStatus_String() {
	fmt.Println(scaling.Status{Desired: 5, Counted: 3, Available: 2, Blocker: scaling.Blocker{
		Reason: "FailedCreate", Message: "exceeded quota: team-a",
	}})
	// Output: 2 of 5 replicas available (3 counted): exceeded quota: team-a
}
