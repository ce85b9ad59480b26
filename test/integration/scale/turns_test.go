package scale

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// together sends n calls at once, and counts the status codes.
func (s *site) together(n int, call func(i int) framework.Call) map[int]int {
	pending := make([]<-chan int, n)
	for i := range pending {
		pending[i] = s.inBackground(s.Context(), call(i))
	}
	codes := map[int]int{}
	for _, code := range pending {
		codes[<-code]++
	}
	return codes
}

// allocatedClaim returns the call that adds consumer i to a new claim.
func (s *site) allocatedClaim() func(i int) framework.Call {
	path := "/apis/resource.k8s.io/v1/namespaces/" + s.namespace + "/resourceclaims"
	s.expect(http.StatusCreated, framework.Call{Method: http.MethodPost, Path: path, ContentType: framework.JSON,
		Body: `{"metadata":{"name":"gpu"},"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu"}}]}}}`})
	patch := func(status string) framework.Call {
		return framework.Call{Method: http.MethodPatch, Path: path + "/gpu/status", ContentType: framework.StrategicMerge, Body: `{"status":` + status + `}`}
	}
	s.expect(ok, patch(`{"allocation":{"devices":{"results":[{"request":"gpu","driver":"gpu.example.com","pool":"pool","device":"gpu-0"}]}}}`))
	return func(i int) framework.Call {
		return patch(fmt.Sprintf(`{"reservedFor":[{"resource":"pods","name":"pod-%[1]d","uid":"uid-%[1]d"}]}`, i))
	}
}

func TestSimultaneousReservationsAreExact(t *testing.T) {
	s := newSite(t, ours)
	assert.Equal(t, map[int]int{ok: 256, http.StatusUnprocessableEntity: 44}, s.together(300, s.allocatedClaim()))
	claim, err := s.kube.ResourceV1().ResourceClaims(s.namespace).Get(t.Context(), "gpu", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Len(t, claim.Status.ReservedFor, 256)
}

// TestTurnsSaveWork counts the updates that reach etcd. Each write needs one, and a lost race one more.
func TestTurnsSaveWork(t *testing.T) {
	const writers, plenty = 48, 3 * 48
	for resource, prepare := range map[string]func(*site) func(int) framework.Call{
		"resourceclaims": (*site).allocatedClaim,
		"statefulsets": func(s *site) func(int) framework.Call {
			web := s.subject(workload.StatefulSet)
			web.play(scenario.Accepted(deploy(100)))
			return func(i int) framework.Call { return web.put("ops", strconv.Itoa(i)) }
		},
	} {
		updates := func(server *framework.Lazy) int {
			s := newSite(t, server)
			call, labels := prepare(s), map[string]string{"operation": "update", "resource": resource}
			before := s.metric("etcd_requests_total", labels)
			require.Equal(t, map[int]int{ok: writers}, s.together(writers, call))
			return s.metric("etcd_requests_total", labels) - before
		}
		assert.Less(t, updates(ours), plenty, resource)
		assert.Greater(t, updates(gatesOff), plenty, "%s, with the gate off", resource)
	}
}

func TestASlowWebhookDoesNotHoldTheOthers(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.play(scenario.Accepted(deploy(3)))
		arrived, release := s.holdFirstWrite()
		slow := s.inBackground(s.Context(), s.put("slow", "9"))
		<-arrived

		s.play(scenario.Accepted(scale("ops", 4), scenario.Count(4)))
		require.Empty(s, slow, "the slow write ended first")

		// etcd still decides: the slow write loses its swap, and is made again on top of the other.
		release()
		require.Equal(s, ok, <-slow)
		assert.Equal(s, []string{"slow/scale"}, s.read().Owners())
	})
}

func TestACancelledWriteDoesNotHoldTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deployment)
	s.play(scenario.Accepted(deploy(3)))
	arrived, _ := s.holdFirstWrite()
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := s.inBackground(ctx, s.put("cancelled", "9"))
	<-arrived
	cancel()
	require.Zero(t, <-cancelled)

	s.play(scenario.Accepted(scale("ops", 4), scenario.Count(4), scenario.Owners("ops/scale")))
}

func TestASlowBodyDoesNotHoldTheOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deployment)
	s.play(scenario.Accepted(deploy(3)))

	client, err := rest.HTTPClientFor(s.env.Config)
	require.NoError(t, err)
	body, sender := io.Pipe()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, s.env.Config.Host+s.target.ScalePath(), body)
	require.NoError(t, err)
	request.Header.Set("Content-Type", framework.MergePatch)
	slow := make(chan int, 1)
	go func() {
		defer close(slow)
		if response, err := client.Do(request); err == nil {
			response.Body.Close()
			slow <- response.StatusCode
		}
	}()
	_, err = io.WriteString(sender, `{"spec":`)
	require.NoError(t, err)

	s.play(scenario.Accepted(scale("ops", 4), scenario.Count(4)))

	_, err = io.WriteString(sender, `{"replicas":9}}`)
	require.NoError(t, err)
	require.NoError(t, sender.Close())
	require.Equal(t, ok, <-slow)
	assert.Equal(t, workload.Replicas(9), s.read().Count())
}
