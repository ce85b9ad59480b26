package scaling

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The tests in this file play the controllers of kinds that are shaped as well-known operators shape theirs.

var (
	rollout = fixture.Kind{APIVersion: "shapes.example.com/v1", Name: "Rollout", CountPath: []string{"spec", "replicas"}}
	monitor = fixture.Kind{APIVersion: "shapes.example.com/v1", Name: "Monitor", CountPath: []string{"spec", "shards"}}
)

func TestObservedGenerationAsAString(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		s.Apply(rollout.Manifest("web", 5))
		s.Report(rollout, "web", `{"HPAReplicas":3,"replicas":3,"availableReplicas":3,"observedGeneration":"1"}`)
		w := find(s, rollout, "web")
		change := scale(s, w, 3)
		assert.True(t, firstStatus(s, w, change, scaling.Available).Stale)
		s.Report(rollout, "web", `{"observedGeneration":"2"}`)
		assert.Empty(t, await(s, w, change, scaling.Available).Warning)
	})
}

func TestObservedGenerationThatIsNoNumber(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		const cannotRely = "status.observedGeneration is not a generation number, so the wait cannot rely on it"
		s.Apply(rollout.Manifest("web", 1))
		w, one := find(s, rollout, "web"), scaling.Change{To: 1}
		for _, hash := range []string{"5d4f8c7b9", "657849996"} {
			s.Report(rollout, "web", fmt.Sprintf(`{"HPAReplicas":1,"replicas":1,"availableReplicas":1,"observedGeneration":%q}`, hash))
			_, err := w.Wait(s.Ctx, one, failEarly)
			assert.Contains(t, requireErrorAs[*scaling.CannotTellError](t, err).Why, cannotRely)
			assert.Contains(t, await(s, w, one, scaling.Counted).Warning, cannotRely)
		}

		// With a selector, the pods can tell what the status cannot.
		s.Report(rollout, "web", `{"selector":"app=web"}`)
		assert.Zero(t, firstStatus(s, w, one, scaling.Available).Available)
		s.Apply(fixture.ReplicaSet.Manifest("web", 1))
		assert.Contains(t, await(s, w, one, scaling.Available).Warning, cannotRely)
	})
}

// Two shards consist of four pods, two of which are available at first.
func TestScaleCountsShardsAndTheStatusCountsPods(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		s.Apply(monitor.Manifest("web", 2).With(int64(2), "spec", "replicas"))
		s.Apply(fixture.ReplicaSet.Manifest("web", 4).WithPodAnnotation(testenv.HoldUnreadyAnnotation, "true"))
		awaitPods(s, census{next: 4})
		for _, pod := range s.UnfinishedPods()[:2] {
			s.Patch(fixture.Pod, pod, "test", `{"metadata":{"annotations":null}}`)
		}
		awaitPods(s, census{next: 4, available: 2, nextAvailable: 2})
		two, admin := scaling.Change{To: 2}, find(s, monitor, "web")
		noCRD := s.User("dev", fixture.Right{Verbs: "get,list", Resource: "*"})
		var callers []*scaling.Workload
		for _, config := range []*rest.Config{s.Env.Config, noCRD} {
			callers = append(callers, findAs(s, config, monitor, "web"))
		}

		s.Report(monitor, "web", `{"shards":2,"availableReplicas":2}`)
		_, err := admin.Wait(s.Ctx, two, failEarly)
		assert.Equal(t, scaling.Available, requireErrorAs[*scaling.CannotTellError](t, err).Goal, "with no total of pods")

		s.Report(monitor, "web", `{"replicas":4}`)
		for _, w := range callers {
			_, err := w.Wait(s.Ctx, two, failEarly)
			assert.Equal(t, "/scale counts 2 replicas, which are not the pods that its status counts, and it reports no pod selector",
				requireErrorAs[*scaling.CannotTellError](t, err).Why)
		}

		s.Report(monitor, "web", `{"selector":"app=web"}`)
		for _, w := range callers {
			assert.Regexp(t, `^2 of 2 replicas counted, 2 of 4 pods available: pod \S+ is not ready$`, firstStatus(s, w, two, scaling.Available).String())
		}
		s.Report(monitor, "web", `{"replicas":null}`)
		assert.Zero(t, firstStatus(s, callers[1], two, scaling.Available).Available, "only the pods show that a replica has several")

		s.AnnotatePods(testenv.HoldUnreadyAnnotation, "")
		s.Report(monitor, "web", `{"replicas":4,"availableReplicas":4}`)
		for _, w := range callers {
			assert.Equal(t, "2 of 2 replicas counted, 4 of 4 pods available", await(s, w, two, settled).String())
		}

		// One shard's pods linger after the status has dropped them.
		down := scale(s, admin, 1)
		s.Report(monitor, "web", `{"shards":1,"replicas":2,"availableReplicas":2}`)
		assert.EqualValues(t, 2, firstStatus(s, admin, down, scaling.OldPodsGone).OldPods)
	})
}

// Cluster API's kinds have a selector that selects Machines.
func TestSelectorOfOtherObjectsThanPods(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.Apply(fixture.Widget.Manifest("web", 2))
	s.Report(fixture.Widget, "web", `{"size":2,"readyReplicas":2,"selector":"pool=web"}`)
	assert.Equal(t, "2 of 2 replicas available", await(s, find(s, fixture.Widget, "web"), scaling.Change{To: 2}, settled).String())
}

// ownedBy makes owner the controller of o.
func ownedBy(o, owner fixture.Object) fixture.Object {
	o.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	return o
}

// partOfWeb returns a workload whose pods have the labels app=web and part=name.
func partOfWeb(k fixture.Kind, name string, replicas int) fixture.Object {
	labels := map[string]any{"app": "web", "part": name}
	return k.Manifest(name, replicas).With(labels, "spec", "selector", "matchLabels").With(labels, "spec", "template", "metadata", "labels")
}

// /scale and the selector cover the active pods, and status.replicas includes the preview.
func TestBlueGreenWithAPreview(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	// A second field with the same number keeps a caller who may not read the CRD from finding the count.
	s.Apply(rollout.Manifest("web", 2).With(int64(2), "spec", "revisionHistoryLimit"))
	web, two := s.Get(rollout, "web"), scaling.Change{To: 2}
	s.Start(ownedBy(partOfWeb(fixture.ReplicaSet, "preview", 2), web))
	s.Apply(ownedBy(partOfWeb(fixture.ReplicaSet, "active", 2), web).WithPodAnnotation(testenv.HoldUnreadyAnnotation, "true"))
	awaitPods(s, census{next: 4, available: 2, nextAvailable: 2})
	s.Report(rollout, "web", `{"HPAReplicas":2,"replicas":4,"availableReplicas":2,"observedGeneration":"1","selector":"app=web,part=active"}`)
	callers := []*scaling.Workload{find(s, rollout, "web"), findAs(s, s.User("dev", fixture.Right{Verbs: "get,list", Resource: "*"}), rollout, "web")}
	for _, w := range callers {
		require.Regexp(t, `^0 of 2 replicas available: pod active-`, firstStatus(s, w, two, settled).String())
	}
	s.AnnotatePods(testenv.HoldUnreadyAnnotation, "")
	for _, w := range callers {
		assert.Equal(t, "2 of 2 replicas available", await(s, w, two, settled).String())
	}
}

// As in a LeaderWorkerSet, the selector covers only the leaders, and each leader pod owns a StatefulSet of workers.
func TestWorkersOutsideTheSelector(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	set := fixture.StatefulSet
	s.Apply(fixture.Widget.Manifest("web", 2))
	s.Start(ownedBy(partOfWeb(set, "leader", 2), s.Get(fixture.Widget, "web")))
	s.Start(partOfWeb(set, "unrelated", 1))
	for _, leader := range []string{"leader-0", "leader-1"} {
		s.Start(ownedBy(partOfWeb(set, leader, 1), s.Get(fixture.Pod, leader)).WithPodAnnotation(testenv.TerminationDelayAnnotation, "1h"))
	}
	s.Report(fixture.Widget, "web", `{"size":2,"readyReplicas":2,"selector":"app=web,part=leader"}`)
	w := find(s, fixture.Widget, "web")
	await(s, w, scaling.Change{To: 2}, settled)

	onlyPods := s.User("dev", fixture.Right{Verbs: "get", Resource: "widgets/scale"}, fixture.Right{Verbs: "list", Resource: "pods"})
	_, err := findAs(s, onlyPods, fixture.Widget, "web").Wait(s.Ctx, scaling.Change{To: 2}, scaling.WaitOptions{Goal: scaling.OldPodsGone})
	assert.Contains(t, requireErrorAs[*scaling.CannotTellError](t, err).Why, "the right to get statefulsets")

	for _, replicas := range []int{1, 0} {
		change, leader := scale(s, w, int32(replicas)), fmt.Sprint("leader-", replicas)
		s.ScaleAs(set, "leader", "operator", replicas)
		s.Await("the leader to go", func() bool { return !slices.Contains(s.UnfinishedPods(), leader) })
		s.Report(fixture.Widget, "web", fmt.Sprintf(`{"size":%d,"readyReplicas":%[1]d}`, replicas))
		status := firstStatus(s, w, change, scaling.OldPodsGone)
		assert.EqualValues(t, 1, status.OldPods)
		assert.Contains(t, status.Blocker.Message, "pod "+leader+"-0 ")

		s.Patch(fixture.Pod, leader+"-0", "test", `{"metadata":{"annotations":null}}`)
		await(s, w, change, scaling.OldPodsGone)
		assert.NotContains(t, s.UnfinishedPods(), leader+"-0")
	}
}
