package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/pkg/client/reservation"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// Clients share nothing, so each stands for a process.
func TestThreeHundredReservationsSweep(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		for _, processes := range framework.Sized([]int{1}, []int{1, 10}) {
			t.Run(fmt.Sprintf("from %d clients", processes), func(t *testing.T) {
				f := newClaim(t, env)
				clients := make([]*reservation.Client, processes)
				for i := range clients {
					clients[i] = f.client(nil)
				}
				errs := make([]error, 300)
				var calls sync.WaitGroup
				for i := range errs {
					calls.Go(func() { _, errs[i] = clients[i%processes].Reserve(t.Context(), f.copy, pod(i)) })
				}
				calls.Wait()

				var reserved []int
				for i, err := range errs {
					if err == nil {
						reserved = append(reserved, i)
					} else {
						requireOutcome(t, err, reservation.ErrFull)
					}
				}
				require.Len(t, reserved, 256, "and so 44 are refused as full")
				assert.ElementsMatch(t, pods(reserved...), f.consumers())

				for i := range errs {
					calls.Go(func() { errs[i] = clients[i%processes].Release(t.Context(), f.copy, pod(i).UID) })
				}
				calls.Wait()
				require.NoError(t, errors.Join(errs...))
				assert.Empty(t, f.consumers())
			})
		}
	})
}

// A batch queues calls in a known order, and lets them go out in one round.
type batch struct {
	*claimFixture
	client *reservation.Client
	gate   chan struct{}
	calls  sync.WaitGroup
	errs   []*error
}

func newBatch(f *claimFixture, intercept framework.Interceptor) *batch {
	b := &batch{claimFixture: f, gate: make(chan struct{})}
	reading := make(chan struct{})
	holdFirstRead := sync.OnceFunc(func() {
		close(reading)
		<-b.gate
	})
	b.client = f.client(func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		holdFirstRead()
		if intercept != nil {
			return intercept(request, server)
		}
		return server.RoundTrip(request)
	})
	// Calls queue up behind this one, which needs no patch.
	b.calls.Go(func() { assert.NoError(f.t, b.client.Release(f.t.Context(), f.copy, "absent")) })
	<-reading
	return b
}

// waitingContext tells when a call starts to wait, by which time it has joined the queue.
type waitingContext struct {
	context.Context
	waiting func()
}

func (c waitingContext) Done() <-chan struct{} {
	c.waiting()
	return c.Context.Done()
}

// enqueue returns a channel that is closed when the call has returned.
func (b *batch) enqueue(ctx context.Context, call func(context.Context) error) <-chan struct{} {
	var err error
	b.errs = append(b.errs, &err)
	queued, returned := make(chan struct{}), make(chan struct{})
	b.calls.Go(func() {
		defer close(returned)
		err = call(waitingContext{ctx, sync.OnceFunc(func() { close(queued) })})
	})
	<-queued
	return returned
}

func (b *batch) reserve(ctx context.Context, consumer int) <-chan struct{} {
	return b.enqueue(ctx, func(ctx context.Context) error {
		_, err := b.client.Reserve(ctx, b.copy, pod(consumer))
		return err
	})
}

func (b *batch) release(consumer int) {
	b.enqueue(b.t.Context(), func(ctx context.Context) error { return b.client.Release(ctx, b.copy, pod(consumer).UID) })
}

// run lets the calls go, and checks their outcomes in order.
func (b *batch) run(want ...error) {
	b.t.Helper()
	close(b.gate)
	b.calls.Wait()
	require.Len(b.t, b.errs, len(want))
	for i, err := range b.errs {
		requireOutcome(b.t, *err, want[i])
	}
}

func TestABatchIsOnePatch(t *testing.T) {
	t.Parallel()
	var patches atomic.Int32
	f := newClaim(t, stock.Get(t))
	f.fillTo(maxConsumers)
	b := newBatch(f, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if request.Method == http.MethodPatch {
			patches.Add(1)
		}
		return server.RoundTrip(request)
	})
	b.release(1000)
	b.release(1001)
	for _, consumer := range []int{1, 1, 2, 3} {
		b.reserve(t.Context(), consumer)
	}
	b.run(nil, nil, nil, nil, nil, reservation.ErrFull)
	assert.EqualValues(t, 1, patches.Load())
	assert.Subset(t, f.consumers(), pods(1, 2), "releases make room, and a repeat takes none")
}

func TestABatchThatAnotherProcessOvertakes(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		f := newClaim(t, env)
		b := newBatch(f, beforeFirstWrite(func() { f.fillTo(maxConsumers - 2) }))
		for consumer := range 4 {
			b.reserve(t.Context(), consumer)
		}
		b.run(nil, nil, reservation.ErrFull, reservation.ErrFull)
		assert.Subset(t, f.consumers(), pods(0, 1))
	})
}

func TestCallsForOneConsumerKeepTheirOrder(t *testing.T) {
	t.Parallel()
	f := newClaim(t, either.Get(t))
	b := newBatch(f, nil)
	b.reserve(t.Context(), 1)
	b.release(1)
	b.reserve(t.Context(), 2)
	b.release(2)
	b.reserve(t.Context(), 2)
	b.run(nil, nil, nil, nil, nil)
	assert.Equal(t, pods(2), f.consumers())
}

func TestCancellationInsideABatch(t *testing.T) {
	t.Parallel()
	f := newClaim(t, either.Get(t))
	inFlight, cancelInFlight := context.WithCancel(t.Context())
	queued, cancelQueued := context.WithCancel(t.Context())
	b := newBatch(f, beforeFirstWrite(cancelInFlight))

	b.reserve(inFlight, 1)
	returned := b.reserve(queued, 2)
	b.reserve(t.Context(), 3)
	cancelQueued()
	<-returned // while the queue still stands

	b.run(nil, reservation.ErrNotStored, nil)
	require.ErrorIs(t, *b.errs[1], context.Canceled)
	assert.ElementsMatch(t, pods(1, 3), f.consumers())
}

func TestAPolicyRefusesOneConsumerOfABatch(t *testing.T) {
	t.Parallel()
	env := either.Get(t)
	f := newClaim(t, env)
	const banned = 666_000
	denyConsumer(t, env, f, pod(banned))

	b := newBatch(f, nil)
	for _, consumer := range []int{1, banned, 2} {
		b.reserve(t.Context(), consumer)
	}
	b.run(nil, reservation.ErrForbidden, nil)
	assert.ElementsMatch(t, pods(1, 2), f.consumers())
}

func denyConsumer(t *testing.T, env *testenv.Environment, f *claimFixture, consumer resourcev1.ResourceClaimConsumerReference) {
	admission, meta := kubernetes.NewForConfigOrDie(env.Config).AdmissionregistrationV1(), metav1.ObjectMeta{Name: f.copy.Name}
	_, err := admission.ValidatingAdmissionPolicies().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{f.copy.Name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update},
					Rule:       admissionv1.Rule{APIGroups: []string{resourcev1.GroupName}, APIVersions: []string{"*"}, Resources: []string{"resourceclaims/status"}},
				},
			}}},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf("object.status.reservedFor.all(c, c.name != %q)", consumer.Name),
				Reason:     new(metav1.StatusReasonForbidden),
			}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	probe := f.get()
	probe.Status.ReservedFor = append(probe.Status.ReservedFor, consumer)
	framework.Await(t, "the policy to take effect", func() bool {
		_, err := f.admin.UpdateStatus(t.Context(), probe, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
}
