package holds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestAHoldPinsEveryScalableKindSweep(t *testing.T) {
	t.Parallel()
	kinds := []fixture.Kind{deployment, fixture.Crate, fleet, fixture.ReplicaSet, fixture.StatefulSet, fixture.ReplicationController, fixture.Widget, fixture.Gadget}
	for _, k := range kinds[:framework.Sized(3, len(kinds))] {
		t.Run(k.Name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *scene) { testHoldAndResume(t, s, k) })
		})
	}
}

func testHoldAndResume(t *testing.T, s *scene, k fixture.Kind) {
	if k.Name == fleet.Name {
		s.Namespace = ""
	}
	s.Apply(manifest(k, "web", 2))
	s.Apply(manifest(k, "other", 0))

	result := s.hold(k, "web", 0)
	assert.Equal(t, [2]int32{2, 0}, [2]int32{result.Change.From, result.Change.To})
	assert.Equal(t, 0, s.count(k, "web"))

	for _, replicas := range []int{5, fixture.NoCount, 2} {
		s.Apply(manifest(k, "web", replicas).With("2", "metadata", "labels", "release"))
		assert.Equal(t, 0, s.count(k, "web"), "after a deploy of %d", replicas)
	}
	assert.Equal(t, "2", s.Get(k, "web").GetLabels()["release"], "the rest of a deploy takes effect")

	err := s.scale(k, "web", 1)
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	require.ErrorContains(t, err, `the replica count is held at 0 by admin (see "kubectl replicas holds -n `)
	require.ErrorContains(t, err, "reason: database restore")
	require.NoError(t, s.scale(k, "other", 1))

	s.resume(k, "web")
	assert.Equal(t, 2, s.count(k, "web"))
	s.requireNoTrace(k, "web")
	s.Apply(manifest(k, "web", 1))
	assert.Equal(t, 1, s.count(k, "web"))
	assert.NoError(t, s.scale(k, "web", 0))
}

func TestAHoldAppliesToAVersionWithoutScale(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(fixture.OldWidget, "web", 3))
		s.hold(fixture.Widget, "web", 1)
		s.Apply(manifest(fixture.OldWidget, "web", 5))
		assert.Equal(t, 1, s.count(fixture.Widget, "web"))
	})
}

// Without a hold the server turns the emptied struct into null, and answers 422.
func TestADeployThatLeavesAnEmptyStructSucceedsUnderAHold(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Namespace = ""
		s.Apply(manifest(fleet, "empty", 3))
		s.hold(fleet, "empty", 2)
		s.Apply(manifest(fleet, "empty", fixture.NoCount).With(map[string]any{}, "spec", "a", "b", "c", "d"))
		assert.Equal(t, 2, s.count(fleet, "empty"))
	})
}

func TestAHoldDefaultsToThePresentCountAndCanBeChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		web := s.find(deployment, "web")
		_, err := s.holds.Hold(s.Ctx, web, hold.Options{Reason: "audit"})
		require.NoError(t, err)
		require.NoError(t, s.scale(deployment, "web", 3), "the held count may be written")
		require.Error(t, s.scale(deployment, "web", 0))

		for _, opts := range []hold.Options{{Replicas: new(int32(1))}, {}} {
			_, err = s.holds.Hold(s.Ctx, web, opts)
			require.NoError(t, err)
		}
		list := s.list()
		require.Len(t, list, 1)
		assert.Equal(t, hold.Hold{
			Namespace: s.Namespace, Name: "web.deployments.apps", Created: list[0].Created,
			Workload: scaling.Ref{Resource: deployment.Resource().GroupResource().WithVersion(""), Namespace: s.Namespace, Name: "web"},
			Replicas: 1, PreviousReplicas: new(int32(3)), Reason: "audit", HeldBy: "admin",
		}, list[0])

		s.resume(deployment, "web")
		assert.Equal(t, 3, s.count(deployment, "web"))
		assert.Nil(t, s.resume(deployment, "web").Hold, "a second resume has nothing to do")
	})
}

func TestAHoldOutlastsItsWorkload(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.hold(deployment, "web", 0)
		s.Delete(deployment, "web")
		require.Len(t, s.list(), 1)
		s.Apply(manifest(deployment, "web", 4))
		assert.Equal(t, 0, s.count(deployment, "web"))
		s.resume(deployment, "web")
		assert.Equal(t, 4, s.count(deployment, "web"), "the count of the manifest that created it")

		s.hold(deployment, "web", 0)
		s.Delete(deployment, "web")
		result := s.resume(deployment, "web")
		assert.NotNil(t, result.Hold)
		assert.Nil(t, result.Change)
		s.awaitForced(manifest(deployment, "web", 3), 3)

		// A misspelt name must not look like a stopped workload.
		_, err := s.holds.Hold(s.Ctx, s.find(deployment, "wbe"), hold.Options{Replicas: new(int32(0))})
		assert.True(t, apierrors.IsNotFound(err), "%v", err)
		assert.Empty(t, s.list())
	})
}

func TestSlowANamespaceWithAHoldCanBeDeleted(t *testing.T) {
	framework.SlowOnly(t)
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.hold(deployment, "web", 0)
		require.NoError(t, s.Typed.CoreV1().Namespaces().Delete(s.Ctx, s.Namespace, metav1.DeleteOptions{}))
		s.Await("the namespace to go", func() bool {
			_, err := s.Typed.CoreV1().Namespaces().Get(s.Ctx, s.Namespace, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
	})
}

func TestReplacingANamespaceOrAWorkloadDropsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(deployment, "web", 3))
		s.hold(deployment, "web", 0)

		namespaces := s.Typed.CoreV1().Namespaces()
		stored, err := namespaces.Update(s.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Contains(t, stored.Annotations["truescale/holds"], "deployments.apps/web")
		assert.Equal(t, "true", stored.Labels["truescale/holds"])

		// A copy of the namespace has no holds, so nothing could lift what its ledger says.
		clone := metav1.ObjectMeta{GenerateName: "clone-", Labels: stored.Labels, Annotations: stored.Annotations}
		stored, err = namespaces.Create(s.Ctx, &corev1.Namespace{ObjectMeta: clone}, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Empty(t, stored.Annotations)

		_, err = s.Client(deployment).Update(s.Ctx, manifest(deployment, "web", 0).Unstructured, metav1.UpdateOptions{})
		require.NoError(t, err)
		s.resume(deployment, "web")
		assert.Equal(t, 3, s.count(deployment, "web"))
	})
}

func TestNoHoldDeletesAVolume(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(fixture.StatefulSet, "db", 2).With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"))
		const cause = "because its persistentVolumeClaimRetentionPolicy has whenScaled: Delete; change that to Retain, or pass --delete-volume-claims"
		assert.Equal(t, fails(1, "statefulset/db: a hold at 0 would delete volume claims, "+cause), s.replicas("hold sts/db --replicas 0"))
		assert.Equal(t, fails(1, "statefulset/db: a hold at 3 would delete volume claims when it is lifted, "+cause), s.replicas("hold sts/db --replicas 3"))
		assert.Empty(t, s.list())
		assert.Equal(t, says("statefulset/db is held at 2"), s.replicas("hold sts/db"))
		assert.Equal(t, says("statefulset/db is held at 1 (it was 2)"), s.replicas("hold sts/db --replicas 1 --delete-volume-claims"))
	})
}
