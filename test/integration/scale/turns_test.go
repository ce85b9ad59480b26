package scale

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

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

func numbers(first, count int) (all []int) {
	for i := range count {
		all = append(all, first+i)
	}
	return all
}

// allocatedClaim returns the call that adds numbered consumers to a new claim.
func (s *site) allocatedClaim() func(consumers ...int) framework.Call {
	path := "/apis/resource.k8s.io/v1/namespaces/" + s.namespace + "/resourceclaims"
	s.expect(http.StatusCreated, framework.Call{Method: http.MethodPost, Path: path, ContentType: framework.JSON,
		Body: `{"metadata":{"name":"gpu"},"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu"}}]}}}`})
	patch := func(status string) framework.Call {
		return framework.Call{Method: http.MethodPatch, Path: path + "/gpu/status", ContentType: framework.StrategicMerge, Body: `{"status":` + status + `}`}
	}
	s.expect(ok, patch(`{"allocation":{"devices":{"results":[{"request":"gpu","driver":"gpu.example.com","pool":"pool","device":"gpu-0"}]}}}`))
	return func(consumers ...int) framework.Call {
		var items []string
		for _, i := range consumers {
			items = append(items, fmt.Sprintf(`{"resource":"pods","name":"pod-%[1]d","uid":"uid-%[1]d"}`, i))
		}
		return patch(`{"reservedFor":[` + strings.Join(items, ",") + `]}`)
	}
}

// On a busy machine 300 writes of one object can outlast a request, so a short run races for the last 16 places only.
func TestSimultaneousReservationsAreExactSweep(t *testing.T) {
	s := newSite(t, ours)
	reserve, taken := s.allocatedClaim(), framework.Sized(240, 0)
	if taken > 0 {
		s.expect(ok, reserve(numbers(300-taken, taken)...))
	}
	assert.Equal(t, map[int]int{ok: 256 - taken, http.StatusUnprocessableEntity: 44}, s.together(300-taken, func(i int) framework.Call { return reserve(i) }))
	claim, err := s.kube.ResourceV1().ResourceClaims(s.namespace).Get(t.Context(), "gpu", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Len(t, claim.Status.ReservedFor, 256)
}

// With turns, n writers send etcd fewer than 2n updates. Without them they send up to n²/2, and of 300 writers
// most time out. The test is not parallel, because the server counts the updates of all tests together.
func TestSimultaneousWritesToScaleAllSucceedSweep(t *testing.T) {
	for _, kind := range oneOfEach {
		t.Run(kind.Name, func(t *testing.T) {
			s := newSite(t, ours).subject(kind)
			s.play(scenario.Accepted(deploy(1000)))
			updates := func() int {
				return s.metric("etcd_requests_total", map[string]string{"operation": "update", "group": s.target.Kind.Group, "resource": kind.Resource})
			}
			writers, before := framework.Sized(100, 300), updates()
			assert.Equal(t, map[int]int{ok: writers}, s.together(writers, func(i int) framework.Call { return s.put("ops", strconv.Itoa(i)) }))
			sent := updates() - before
			t.Logf("%d writers sent etcd %d updates", writers, sent)
			assert.GreaterOrEqual(t, sent, writers)
			assert.LessOrEqual(t, sent, 4*writers)
		})
	}
}

// If 150 writers waited for each other's webhook, they would take 45 s, and the last would time out.
func TestWritersBehindASlowWebhookGetStocksAnswersSweep(t *testing.T) {
	const latency = 300 * time.Millisecond
	writers := framework.Sized(20, 150)
	// Each target is prepared with the value 0 stored, and gives the call that stores another.
	targets := map[string]func(*site) (admissionv1.RuleWithOperations, func(value int) framework.Call){
		"scale": func(s *site) (admissionv1.RuleWithOperations, func(int) framework.Call) {
			web := s.subject(workload.Deployment)
			web.play(scenario.Accepted(deploy(0)))
			return web.updatesOf("v1", "/scale"), func(value int) framework.Call { return web.put("ops", strconv.Itoa(value)) }
		},
		"claim": func(s *site) (admissionv1.RuleWithOperations, func(int) framework.Call) {
			reserve := s.allocatedClaim()
			s.expect(ok, reserve(0))
			return admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"resource.k8s.io"}, APIVersions: []string{"v1"}, Resources: []string{"resourceclaims/status"}},
			}, func(consumer int) framework.Call { return reserve(consumer) }
		},
	}
	for target, prepare := range targets {
		for name, load := range map[string]struct {
			value func(writer int) int
			code  int
		}{
			"refused":           {value: func(i int) int { return i + 1 }, code: http.StatusForbidden},
			"the present value": {value: func(int) int { return 0 }, code: ok},
			"two new values":    {value: func(i int) int { return 1 + i%2 }, code: ok},
		} {
			t.Run(target+", "+name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, ours)
				rule, write := prepare(s)
				s.installFor(rule, write(99), hook{handle: func(admission.Request) admission.Response {
					time.Sleep(latency)
					return admission.ValidationResponse(load.code == ok, "")
				}})
				assert.Equal(t, map[int]int{load.code: writers}, s.together(writers, func(i int) framework.Call { return write(load.value(i)) }))
			})
		}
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
