package reservation_test

import (
	"context"
	"errors"
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/pkg/client/reservation"
)

// What a program has at hand before it reserves. The claim may come from an
// informer's cache.
var (
	ctx       context.Context
	clientset kubernetes.Interface
	claim     *resourcev1.ResourceClaim
	consumer  = resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: "trainer-0", UID: "5f0c7c0e-6a55-4d0b-9a57-0d5c3f1b2a10"}
)

func ExampleClient_Reserve() {
	reservations := reservation.New(clientset.ResourceV1(), reservation.Options{FieldManager: "gang-scheduler"})

	reserved, err := reservations.Reserve(ctx, claim, consumer)
	switch {
	case err == nil:
		fmt.Println("holding", reserved.Status.Allocation.Devices.Results[0].Device)
	case errors.Is(err, reservation.ErrFull):
		fmt.Println("try another claim")
	case errors.Is(err, reservation.ErrReallocated), errors.Is(err, reservation.ErrReplaced):
		fmt.Println("read the claim again, and schedule anew")
	case errors.Is(err, reservation.ErrUnknown):
		fmt.Println("the entry may be stored: reserve again, or release")
	default:
		fmt.Println(err)
	}
}

func ExampleClient_Release() {
	reservations := reservation.New(clientset.ResourceV1(), reservation.Options{})

	// No error if the entry, or the claim, is gone already.
	if err := reservations.Release(ctx, claim, consumer.UID); err != nil {
		fmt.Println(err)
	}
}
