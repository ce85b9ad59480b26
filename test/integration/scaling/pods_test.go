package scaling

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	podutil "k8s.io/kubectl/pkg/util/podutils"

	"github.com/truescale/truescale/pkg/client/rollover"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The tests in this file are about pods that a workload's status does not show.

// census counts the pods of one moment whose containers may still run. Old pods are those labelled app=old.
type census struct{ old, next, terminating, available, nextAvailable int }

func censusOf(t *testing.T, pods map[string]fixture.Object) (c census) {
	for _, o := range pods {
		var pod corev1.Pod
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &pod))
		if fixture.Finished(o.Unstructured) || pod.Labels["app"] == "" {
			continue
		}
		available := 0
		if pod.DeletionTimestamp != nil {
			c.terminating++
		} else if podutil.IsPodReady(&pod) {
			available = 1
		}
		if c.available += available; pod.Labels["app"] == "old" {
			c.old++
		} else {
			c.next++
			c.nextAvailable += available
		}
	}
	return c
}

func censuses(t *testing.T, history []map[string]fixture.Object) (all []census) {
	for _, pods := range history {
		all = append(all, censusOf(t, pods))
	}
	return slices.Compact(all)
}

func awaitPods(s *fixture.Scene, want census) {
	s.T.Helper()
	s.Await("the pods", func() bool {
		pods := map[string]fixture.Object{}
		for _, pod := range s.List(fixture.Pod) {
			pods[pod.GetName()] = fixture.Object{Unstructured: &pod, Kind: fixture.Pod}
		}
		return censusOf(s.T, pods) == want
	})
}

// With no revision history, a Deployment deletes its old ReplicaSet while that one's pods are still terminating.
// No status counts them after that.
func TestRecreateWaitsForThePodsOfADeletedReplicaSet(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		kind := fixture.Deployment
		manifest := func() fixture.Object { return kind.Manifest("old", 1).With(int64(0), "spec", "revisionHistoryLimit") }
		s.Apply(kind.Manifest("new", 0))
		s.Start(manifest().WithPodAnnotation(testenv.TerminationDelayAnnotation, "1h"))
		lingering := s.UnfinishedPods()[0]
		s.Start(manifest())
		awaitPods(s, census{old: 2, terminating: 1, available: 1})
		s.Await("the old ReplicaSet's deletion", func() bool { return len(s.List(fixture.ReplicaSet)) == 2 })

		stop := s.Record(fixture.Pod)
		plan, err := rollover.NewPlan(s.Ctx, find(s, kind, "old"), find(s, kind, "new"), recreate)
		require.NoError(t, err)
		waitedForIt := false
		require.NoError(t, plan.Run(s.Ctx, rollover.RunOptions{PollInterval: poll, Progress: func(_ rollover.Step, status scaling.Status) {
			if status.OldPods == 1 && status.Blocker.Message == "pod "+lingering+" is terminating" && !waitedForIt && len(s.UnfinishedPods()) == 1 {
				waitedForIt = true
				s.Patch(fixture.Pod, lingering, "test", `{"metadata":{"annotations":null}}`)
			}
		}}))
		assert.True(t, waitedForIt)
		for _, c := range censuses(t, stop()) {
			require.False(t, c.old > 0 && c.next > 0, "old and new pods ran together")
		}
	})
}

// A StatefulSet's availableReplicas includes a pod that is terminating, for as long as it is Ready.
func TestTerminatingPodIsNotAvailable(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		kind, one := fixture.StatefulSet, scaling.Change{To: 1}
		s.Start(kind.Manifest("db", 1).WithPodAnnotation(testenv.TerminationDelayAnnotation, "1h"))
		s.Delete(fixture.Pod, "db-0")
		s.AwaitStatus(kind, "db", "updatedReplicas", 0)
		require.Equal(t, 1, s.Get(kind, "db").Int("status", "availableReplicas"), "the trap is gone upstream")

		admin, noPods := find(s, kind, "db"), findAs(s, s.User("dev", fixture.Right{Verbs: "get", Resource: "statefulsets"}), kind, "db")
		for _, w := range []*scaling.Workload{admin, noPods} {
			status := firstStatus(s, w, one, scaling.Available)
			assert.Equal(t, []int32{0, 1}, []int32{status.Available, status.OldPods})
		}
		s.AnnotatePods(testenv.TerminationDelayAnnotation, "")
		await(s, admin, one, settled)

		// The status is all that this caller can see, so it counts only if the caller says so.
		opts := scaling.WaitOptions{Goal: settled, PollInterval: poll}
		_, err := noPods.Wait(s.Ctx, one, opts)
		assert.Contains(t, requireErrorAs[*scaling.CannotTellError](t, err).Why, "the right to list pods")
		opts.TrustStatus = true
		status, err := noPods.Wait(s.Ctx, one, opts)
		require.NoError(t, err)
		assert.True(t, status.Unverified)
	})
}

// Another workload's pods match the selector, and must neither help nor hinder.
func TestOverlappingSelectors(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	kind := fixture.Deployment
	s.Start(kind.Manifest("web", 1))
	s.Start(kind.Manifest("web-canary", 2).
		With(map[string]any{"app": "web", "track": "canary"}, "spec", "selector", "matchLabels").
		With(map[string]any{"app": "web", "track": "canary"}, "spec", "template", "metadata", "labels"))
	noReplicaSets := s.User("dev", fixture.Right{Verbs: "get", Resource: "deployments"}, fixture.Right{Verbs: "list", Resource: "pods"})
	for _, w := range []*scaling.Workload{find(s, kind, "web"), findAs(s, noReplicaSets, kind, "web")} {
		status, err := w.Status(s.Ctx)
		require.NoError(t, err)
		assert.Equal(t, "1 of 1 replicas available", status.String())
	}
}
