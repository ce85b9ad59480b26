package scaling

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The tests in this file stall the controllers, so that a status stays behind the truth.

// The status already has the numbers that the goal asks for, but from before the change.
func TestControllerHasNotSeenTheChange(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.StallControllers("*/status", "pods", "replicasets")
	// This user cannot list pods, so the status alone decides.
	user := s.User("dev", fixture.Right{Verbs: "get,update", Resource: "*/scale"},
		fixture.Right{Verbs: "get", Resource: "deployments"}, fixture.Right{Verbs: "get", Resource: "replicasets"},
		fixture.Right{Verbs: "get", Resource: "statefulsets"}, fixture.Right{Verbs: "get", Resource: "replicationcontrollers"})
	for _, kind := range builtInKinds {
		s.Apply(kind.Manifest("web", 5))
		s.Report(kind, "web", `{"replicas":3,"readyReplicas":3,"availableReplicas":3,"observedGeneration":1}`)
		w := findAs(s, user, kind, "web")
		change := scale(s, w, 3)
		assert.True(t, firstStatus(s, w, change, scaling.Available).Stale, kind.Name)

		s.Report(kind, "web", `{"observedGeneration":2}`)
		_, err := w.Wait(s.Ctx, change, scaling.WaitOptions{Goal: scaling.Available, TrustStatus: true, PollInterval: poll})
		require.NoError(t, err)

		// Missing pods count against the status only if it is from the controller that would have made them.
		await(s, find(s, kind, "web"), change, scaling.Available)
		s.Patch(kind, "web", "kube-controller-manager", `{"status":{"observedGeneration":3}}`, "status")
		assert.Zero(t, firstStatus(s, find(s, kind, "web"), change, scaling.Available).Available, "%s, for a user who sees that there are no pods", kind.Name)
	}
}

// A Deployment goes from 0 to 3 and straight back. Its own status is current, but is a sum over a ReplicaSet
// whose status is not.
func TestReplicaSetIsBehindItsDeployment(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		kind := fixture.Deployment
		s.Start(kind.Manifest("web", 0).WithPodAnnotation(testenv.TerminationDelayAnnotation, "1h"))
		w := find(s, kind, "web")
		await(s, w, scaling.Change{}, settled)
		seesPods := findAs(s, s.User("dev", fixture.Right{Verbs: "get", Resource: "deployments"}, fixture.Right{Verbs: "list", Resource: "pods"}), kind, "web")

		resume := s.StallControllers("replicasets/status")
		scale(s, w, 3)
		awaitPods(s, census{next: 3, available: 3, nextAvailable: 3})
		down := scale(s, w, 0)
		s.AwaitStatus(kind, "web", "replicas", 0)
		assert.EqualValues(t, 3, firstStatus(s, w, down, settled).OldPods)
		assert.EqualValues(t, 3, firstStatus(s, seesPods, down, settled).OldPods, "without the right to list ReplicaSets")

		// An empty list of pods proves nothing either, while the ReplicaSet may yet act on the earlier count.
		s.AnnotatePods(testenv.TerminationDelayAnnotation, "")
		awaitPods(s, census{})
		assert.True(t, firstStatus(s, w, down, settled).Stale)
		resume()
		await(s, w, down, settled)
	})
}

func TestContainerThatCannotStart(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.StallControllers("pods/binding", "pods/status")
	s.Apply(fixture.Deployment.Manifest("web", 1))
	s.AwaitStatus(fixture.Deployment, "web", "replicas", 1)
	pod := s.UnfinishedPods()[0]
	s.Report(fixture.Pod, pod, `{"containerStatuses":[{"name":"main","state":{"waiting":{"reason":"ImagePullBackOff","message":"no such image"}}}]}`)
	_, err := find(s, fixture.Deployment, "web").Wait(s.Ctx, scaling.Change{To: 1}, failEarly)
	require.EqualError(t, err, "deployment/web: blocked with 0 of 1 replicas available: pod "+pod+": ImagePullBackOff: no such image")
}
