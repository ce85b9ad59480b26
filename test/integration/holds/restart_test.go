package holds

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// pressure deploys and scales held workloads again and again, through servers that may be down.
type pressure struct {
	// deploys is the number of deploys that were stored.
	deploys atomic.Int64
	stop    func()
}

// press fails the test if any answer shows that a workload has got another count than 0.
func press(t *testing.T, servers []*framework.Server, targets ...framework.Target) *pressure {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	p := &pressure{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(p.stop)
	for _, server := range servers {
		running.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				target := targets[n%len(targets)]
				reply, err := server.Send(ctx, target.Apply("gitops", fmt.Sprint("app:", n), new(int32(3))).With("force=true"))
				if err == nil && reply.Code == http.StatusOK {
					p.deploys.Add(1)
					assert.NotContains(t, reply.Body, `"replicas":3`, "a deploy of %s", target.Kind.Kind)
				}
				reply, err = server.Send(ctx, target.Scale("operator", framework.MergePatch, "5"))
				assert.False(t, err == nil && reply.Code == http.StatusOK, "a write to /scale of %s got through", target.Kind.Kind)
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	return p
}

// awaitDeploys waits until some more deploys have been stored.
func (p *pressure) awaitDeploys(t *testing.T, n int64) {
	want := p.deploys.Load() + n
	framework.Await(t, "deploys to succeed", func() bool { return p.deploys.Load() >= want })
}

// watchCounts follows a workload through a server that stays up. The result returns the counts that it went through.
func (s *site) watchCounts(target framework.Target) func() []int64 {
	first := s.get(target)
	stream, err := s.client(first).Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: first.GetResourceVersion(), FieldSelector: "metadata.name=" + target.Name})
	require.NoError(s.t, err)
	var mu sync.Mutex
	versions := []*unstructured.Unstructured{first}
	go func() {
		for event := range stream.ResultChan() {
			if event.Type == watch.Modified {
				mu.Lock()
				versions = append(versions, event.Object.(*unstructured.Unstructured))
				mu.Unlock()
			}
		}
	}()
	return func() (counts []int64) {
		defer stream.Stop()
		last := s.get(target).GetResourceVersion()
		framework.Await(s.t, "the watch to catch up", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return versions[len(versions)-1].GetResourceVersion() == last
		})
		for _, version := range versions {
			if count, _, _ := unstructured.NestedInt64(version.Object, "spec", "replicas"); len(counts) == 0 || counts[len(counts)-1] != count {
				counts = append(counts, count)
			}
		}
		return counts
	}
}

var (
	plainTarget  = framework.Target{Kind: workload.Plain, Namespace: metav1.NamespaceDefault, Name: "web"}
	globalTarget = framework.Target{Kind: workload.Global, Name: "web"}
	heldTargets  = []framework.Target{webTarget, plainTarget, globalTarget}
)

// holdEachKind holds a Deployment, a custom resource and a cluster-scoped one at 0.
func (s *site) holdEachKind() {
	require.NoError(s.t, s.InstallCRDs(s.t.Context(), workload.Plain.Definition(), workload.Global.Definition()))
	require.Zero(s.t, s.replicas("install").Code)
	for _, target := range heldTargets {
		s.Must(s.t, target.Apply("gitops", "app:1", new(int32(3))))
		exit := s.replicas("hold --replicas 0 " + argument(target))
		require.Zero(s.t, exit.Code, exit.Stderr)
	}
}

func argument(target framework.Target) string {
	return target.Kind.Resource + "." + target.Kind.Group + "/" + target.Name
}

func otherDefinitions(n int) (all []*apiextensionsv1.CustomResourceDefinition) {
	for i := range n {
		crd := workload.Plain.Definition()
		crd.Spec.Group = fmt.Sprintf("group-%d.example.com", i)
		crd.Name, crd.Spec.Versions[0].Subresources = crd.Spec.Names.Plural+"."+crd.Spec.Group, nil
		all = append(all, crd)
	}
	return all
}

// A server with many CRDs takes a while to know them all. One server restarts, and the watch is on another.
func TestSlowNoHoldLapsesInARestart(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "it needs truescale's API server")
	for name, isStock := range map[string]bool{"stock": true, "ours": false} {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, framework.ServerOptions{Stock: isStock, CRDs: otherDefinitions(200)})
			s.holdEachKind()
			var watches []func() []int64
			for _, target := range heldTargets {
				watches = append(watches, s.watchCounts(target))
			}
			second := framework.StartServer(t, framework.ServerOptions{Stock: isStock, Beside: s.Server})
			p := press(t, []*framework.Server{second}, heldTargets...)
			for range 20 {
				second.Kill()
				require.NoError(t, second.Restart(t.Context()))
				p.awaitDeploys(t, int64(len(heldTargets)))
			}
			p.stop()
			for i, counts := range watches {
				assert.Equal(t, []int64{0}, counts(), heldTargets[i].Kind.Kind)
			}
		})
	}
}

// Each server has its own judge, and the two must agree about a hold that either has seen a deploy for.
func TestSlowHoldsOutlastARollingSwapAndARollBack(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "it needs truescale's API server")
	s := newSite(t)
	s.holdEachKind()
	counts := s.watchCounts(webTarget)
	second := framework.StartServer(t, framework.ServerOptions{Beside: s.Server})
	p := press(t, []*framework.Server{s.Server, second}, heldTargets...)
	p.awaitDeploys(t, 30)

	// A manifest goes through our server, whose controller must also tell the stock one.
	free := framework.Call{Method: http.MethodPost, Path: "/apis/holds.truescale/v1/namespaces/kube-public/replicaholds", ContentType: framework.JSON,
		Body: framework.ToJSON(holdManifest(1).With("free", "spec", "workload", "name").Object)}
	assert.Contains(t, s.Expect(t, http.StatusForbidden, free).Body, "runs no controller")
	second.Await(t, http.StatusCreated, free)
	s.Await(t, http.StatusForbidden, freeTarget.Scale("operator", framework.MergePatch, "7").With("dryRun=All"))
	reply := second.Reply(t, webTarget.Apply("gitops", "app:1", new(int32(3))))
	assert.Len(t, reply.Header.Values("Warning"), 1)
	assert.NotContains(t, strings.Join(reply.Header.Values("Warning"), ""), "Policy")

	second.SwapFor(t, framework.ServerOptions{Stock: true})
	p.awaitDeploys(t, 30)
	p.stop()
	second.Await(t, http.StatusForbidden, free.With("dryRun=All"))
	assert.Contains(t, second.Expect(t, http.StatusForbidden, free.With("dryRun=All")).Body, "runs no controller")
	for _, target := range heldTargets {
		assert.Contains(t, s.replicas("resume "+argument(target)).Stdout, "resumed at 3")
	}
	assert.Equal(t, []int64{0, 3}, counts())
}
