package reservation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
)

// These tests cover the queue's bookkeeping, on a fake clock. What the server does
// is tested against the real one, in test/integration/client.

// brokenServer shows an allocated, empty claim under any name, and lets a test
// decide what becomes of requests.
type brokenServer struct {
	resourceclient.ResourceClaimInterface
	get, patch func(context.Context) error
}

func (s brokenServer) ResourceClaims(string) resourceclient.ResourceClaimInterface { return s }

func (s brokenServer) Get(ctx context.Context, name string, _ metav1.GetOptions) (*resourcev1.ResourceClaim, error) {
	return claimNamed(name), s.get(ctx)
}

func (s brokenServer) Patch(ctx context.Context, name string, _ types.PatchType, _ []byte, _ metav1.PatchOptions, _ ...string) (*resourcev1.ResourceClaim, error) {
	return claimNamed(name), s.patch(ctx)
}

func claimNamed(name string) *resourcev1.ResourceClaim {
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
		Status:     resourcev1.ResourceClaimStatus{Allocation: &resourcev1.AllocationResult{}},
	}
}

// synctest also fails a test that leaves a goroutine behind.
func TestCallsEndAndLeaveNothingBehind(t *testing.T) {
	errDown := errors.New("connection refused")
	works := func(context.Context) error { return nil }
	down := func(context.Context) error { return errDown }
	hangs := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	conflicts := func(context.Context) error {
		return apierrors.NewConflict(resourcev1.Resource("resourceclaims"), "claim", errDown)
	}

	for name, c := range map[string]struct {
		server   brokenServer
		deadline time.Duration
		cause    error
	}{
		"reads fail":                  {brokenServer{get: down}, time.Hour, errDown},
		"reads hang":                  {brokenServer{get: hangs}, time.Hour, context.DeadlineExceeded},
		"reads hang, callers leave":   {brokenServer{get: hangs}, time.Second, context.DeadlineExceeded},
		"patches fail":                {brokenServer{get: works, patch: down}, time.Hour, errDown},
		"patches hang, callers leave": {brokenServer{get: works, patch: hangs}, time.Second, context.DeadlineExceeded},
		"patches conflict":            {brokenServer{get: works, patch: conflicts}, time.Hour, ErrNotStored},
		"patches have no effect":      {brokenServer{get: works, patch: works}, time.Hour, errOverridden},
		"the context is over already": {brokenServer{}, 0, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := New(c.server, Options{})
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				var calls sync.WaitGroup
				errs := make([]error, 50)
				for i := range errs {
					calls.Go(func() {
						consumer := resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: "pod", UID: types.UID(fmt.Sprint(i))}
						_, errs[i] = client.Reserve(ctx, claimNamed(fmt.Sprint(i%10)), consumer)
					})
				}
				calls.Wait()
				for _, err := range errs {
					require.ErrorIs(t, err, ErrNotStored)
					require.ErrorIs(t, err, c.cause)
				}

				time.Sleep(requestTimeout)
				client.mu.Lock()
				defer client.mu.Unlock()
				require.Empty(t, client.waiting)
			})
		})
	}
}

func TestSameAllocation(t *testing.T) {
	allocation := func(device, parameters string, at time.Time) *resourcev1.AllocationResult {
		return &resourcev1.AllocationResult{
			AllocationTimestamp: &metav1.Time{Time: at},
			Devices: resourcev1.DeviceAllocationResult{
				Results: []resourcev1.DeviceRequestAllocationResult{{Device: device}},
				Config: []resourcev1.DeviceAllocationConfiguration{{DeviceConfiguration: resourcev1.DeviceConfiguration{
					Opaque: &resourcev1.OpaqueDeviceConfiguration{Parameters: runtime.RawExtension{Raw: []byte(parameters)}},
				}}},
			},
		}
	}
	now := time.Now()
	original := allocation("gpu-0", `{"a":1,"b":2}`, now)
	assert.True(t, sameAllocation(original, allocation("gpu-0", `{"b": 2, "a": 1}`, now.Add(time.Hour))))
	assert.False(t, sameAllocation(original, allocation("gpu-1", `{"a":1,"b":2}`, now)))
	assert.False(t, sameAllocation(original, allocation("gpu-0", `{"a":1,"b":3}`, now)))
}
