package scaling

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// A server that has just started answers 403 until its RBAC informers have synced. That lasts only a moment, so here
// the answers of each stage are put in on the way back, for a fixed number of requests.
func TestForbiddenByAServerThatIsNotReady(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		requests int32
		// codes has the status code for each path that does not get a 403. With 0 the request goes through.
		codes map[string]int
	}{
		"no role is loaded":              {20, nil},
		"it gets ready just after a 403": {1, nil},
		"only ClusterRoles are loaded":   {20, map[string]int{"/api": 0, "/readyz": http.StatusInternalServerError}},
	} {
		t.Run(name, func(t *testing.T) {
			s := fixture.New(t, fixture.Either)
			s.Apply(fixture.Widget.Manifest("web", 2))
			s.Report(fixture.Widget, "web", `{"size":2}`)
			var left atomic.Int32
			w := findAs(s, framework.Intercept(s.Env.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if !isWatch(r) && left.Add(-1) >= 0 {
					if code, listed := tc.codes[r.URL.Path]; !listed {
						return refusal(http.StatusForbidden, "Forbidden", `User "dev" cannot get resource "widgets"`), nil
					} else if code != 0 {
						return jsonResponse(code, "[+]ping ok\n[-]informer-sync failed: reason withheld\n"), nil
					}
				}
				return next.RoundTrip(r)
			}), fixture.Widget, "web")

			// Only the object shows availability, so the wait must not conclude that it may not read it.
			status, err := w.Wait(s.Ctx, scaling.Change{To: 2}, scaling.WaitOptions{Goal: scaling.Available, PollInterval: poll, Progress: once(func() {
				s.Report(fixture.Widget, "web", `{"readyReplicas":2}`)
				left.Store(tc.requests)
			})})
			require.NoError(t, err)
			assert.EqualValues(t, 2, status.Available)
			assert.Negative(t, left.Load())
		})
	}
}

// A wait looks the kind up again every few minutes. Here a 404 for the workload's URL makes it do so at once.
func TestDiscoveryForbiddenDuringAWait(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.Apply(fixture.Widget.Manifest("web", 2))
	s.Report(fixture.Widget, "web", `{"size":2}`)
	var codes []int
	w := findAs(s, framework.Intercept(s.Env.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isWatch(r) || len(codes) == 0 {
			return next.RoundTrip(r)
		}
		code := codes[0]
		codes = codes[1:]
		return jsonResponse(code, ""), nil
	}), fixture.Widget, "web")
	codes = []int{http.StatusNotFound, http.StatusForbidden}
	await(s, w, scaling.Change{To: 2}, scaling.Counted)
	assert.Empty(t, codes)
}

func TestMissingPermissionEndsAWait(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		s.Apply(fixture.Widget.Manifest("web", 2))
		user := s.User("nobody", fixture.Right{Verbs: "get", Resource: "configmaps"})
		for name, readyz := range map[string]framework.Reply{
			"ready":                      {},
			"/readyz is hidden":          {Code: http.StatusForbidden},
			"unready for another reason": {Code: http.StatusInternalServerError, Body: "[+]informer-sync ok\n[-]kms-providers failed\n"},
		} {
			config := framework.Intercept(user, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if r.URL.Path == "/readyz" && readyz.Code != 0 {
					return jsonResponse(readyz.Code, readyz.Body), nil
				}
				return next.RoundTrip(r)
			})
			_, err := findAs(s, config, fixture.Widget, "web").Wait(s.Ctx, scaling.Change{To: 2}, scaling.WaitOptions{})
			assert.True(t, apierrors.IsForbidden(err), "%s: %v", name, err)
		}
	})
}

// The wait polls as fast as it can, so that it meets the real server's first answers. No controller runs, so there
// is only the status to go by.
func TestSlowWaitOutlastsRestarts(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	for name, stock := range map[string]bool{"ours": false, "stock": true} {
		t.Run(name, func(t *testing.T) {
			server := framework.StartServer(t, framework.ServerOptions{Stock: stock})
			web := framework.Target{Kind: workload.Deployment, Namespace: metav1.NamespaceDefault, Name: "web"}
			server.Must(t, web.Apply("gitops", "app:1", new(int32(2))))
			framework.Grant(t, server.Config, web.Namespace, "dev", rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get"}})
			user, err := server.User("dev")
			require.NoError(t, err)
			var refusals atomic.Int32
			client, err := scaling.NewForConfig(framework.Intercept(user, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				response, err := next.RoundTrip(r)
				if err == nil && response.StatusCode == http.StatusForbidden && strings.HasSuffix(r.URL.Path, "/web") {
					refusals.Add(1)
				}
				return response, err
			}))
			require.NoError(t, err)
			w, err := client.Find(t.Context(), scaling.Ref{Resource: fixture.Deployment.Resource(), Namespace: web.Namespace, Name: web.Name})
			require.NoError(t, err)

			outcome := make(chan error, 1)
			go func() {
				_, err := w.Wait(t.Context(), scaling.Change{To: 2}, scaling.WaitOptions{Goal: scaling.Available, TrustStatus: true, PollInterval: time.Millisecond})
				outcome <- err
			}()
			for restarts := 0; restarts < 5 && refusals.Load() == 0; restarts++ {
				server.SwapFor(t, framework.ServerOptions{Stock: stock})
			}
			t.Logf("the wait met %d refusals", refusals.Load())
			server.Must(t, framework.Call{Method: http.MethodPatch, Path: web.Path() + "/status", ContentType: framework.MergePatch,
				Body: `{"status":{"observedGeneration":1,"replicas":2,"readyReplicas":2,"availableReplicas":2}}`})
			require.NoError(t, <-outcome)
		})
	}
}
