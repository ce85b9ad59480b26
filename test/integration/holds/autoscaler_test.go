package holds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// hpa is the field manager of the autoscaler's controller.
const hpa = "kube-controller-manager"

// labelled labels the namespace, and waits until the server has noticed.
func (s *scene) labelled() {
	s.T.Helper()
	s.label("true")
	s.Apply(manifest(fixture.Gadget, "witness", 1))
	s.ScaleAs(fixture.Gadget, "witness", "witness", 2)
	s.awaitForced(manifest(fixture.Gadget, "witness", 3), 2)
}

func TestAScalerWinsInALabelledNamespaceSweep(t *testing.T) {
	t.Parallel()
	kinds := []fixture.Kind{deployment, fixture.Crate, pool, fixture.ReplicationController, fixture.Gadget, fixture.Widget}
	for _, k := range kinds[:framework.Sized(3, len(kinds))] {
		t.Run(k.Name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *scene) { testScalerWins(t, s, k) })
		})
	}
}

func testScalerWins(t *testing.T, s *scene, k fixture.Kind) {
	s.labelled()
	s.deploy(k, 3)
	// A stock server does not record who scales a count in an atomic struct.
	if !s.IsStock || k.Name != fixture.Crate.Name {
		s.deploy(k, 4)
		assert.Equal(t, 4, s.count(k, "web"), "nobody has scaled it")
	}
	s.ScaleAs(k, "web", "cluster-autoscaler", 2)

	for _, replicas := range []int{5, fixture.NoCount, 5} {
		_, err := s.force(manifest(k, "web", replicas).With("2", "metadata", "labels", "release"))
		require.NoError(t, err)
		assert.Equal(t, 2, s.count(k, "web"), "after a deploy of %d", replicas)
		if k.Name != fixture.Crate.Name {
			assert.Equal(t, []string{"cluster-autoscaler/scale"}, s.owners(k, "web"))
		}
	}
	assert.Equal(t, "2", s.Get(k, "web").GetLabels()["release"], "the rest of a deploy takes effect")
	assert.NotContains(t, framework.ToJSON(s.Get(k, "web").Object), "selfLink")
	require.NoError(t, s.scale(k, "web", 1))
	assert.Equal(t, 1, s.count(k, "web"))
}

// The policy must agree with the server's own judge.
func TestTheLabelOnBothServers(t *testing.T) {
	t.Parallel()
	setCount := func(s *scene, manager string, replicas int) {
		s.Patch(deployment, "web", manager, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
	}
	apply := func(s *scene, replicas int) framework.Exit {
		exit := clientSide.deploy(s, false, manifest(deployment, "web", replicas))
		require.Zero(s.T, exit.Code, exit.Stderr)
		return exit
	}
	for name, test := range map[string]func(*testing.T, *scene){
		"a canary tool patches the count": func(t *testing.T, s *scene) {
			s.deploy(deployment, 3)
			s.Apply(autoscaler())
			s.ScaleAs(deployment, "web", hpa, 5)
			for _, replicas := range []int{0, 2} {
				setCount(s, "flagger", replicas)
				assert.Equal(t, replicas, s.count(deployment, "web"))
			}
			s.deploy(deployment, 3)
			assert.Equal(t, []string{"flagger"}, s.owners(deployment, "web"))
			assert.Equal(t, 2, s.count(deployment, "web"))
		},
		"a patch of the count adds a struct, with its defaults": func(t *testing.T, s *scene) {
			s.deploy(pool, fixture.NoCount)
			s.Patch(pool, "web", "kube-green", `{"spec":{"nodes":{"count":0}}}`)
			s.deploy(pool, 3)
			assert.Equal(t, 0, s.count(pool, "web"))
			assert.Equal(t, []string{"kube-green"}, s.owners(pool, "web"))
		},
		"KEDA has paused it at 0": func(t *testing.T, s *scene) {
			apply(s, 2)
			s.ScaleAs(deployment, "web", "keda", 0)
			for range 2 {
				assert.Regexp(t, `^Warning: .* stays at 0.*truescale/autoscaler-wins.*\n$`, apply(s, 2).Stderr)
				assert.Equal(t, 0, s.count(deployment, "web"))
			}
		},
		"an operator starts its own child": func(t *testing.T, s *scene) {
			require.Zero(t, controller.deploy(s, true, manifest(deployment, "web", 0), autoscaler()).Code)
			assert.Equal(t, framework.Exit{}, controller.deploy(s, false, manifest(deployment, "web", 1)))
			assert.Equal(t, 1, s.count(deployment, "web"))
		},
		"a client-side apply leaves the count out": func(t *testing.T, s *scene) {
			apply(s, 8)
			assert.Contains(t, apply(s, fixture.NoCount).Stderr, "Warning: ")
			assert.Equal(t, 8, s.count(deployment, "web"))
		},
		"a server-side apply leaves the count out": func(t *testing.T, s *scene) {
			s.deploy(deployment, 8)
			s.deploy(deployment, fixture.NoCount)
			assert.Equal(t, 8, s.count(deployment, "web"))
		},
		"a deployer asks for the default": func(t *testing.T, s *scene) {
			for _, replicas := range []int{4, 1, 0, fixture.NoCount} {
				assert.Empty(t, apply(s, replicas).Stderr)
				assert.Equal(t, max(replicas, -replicas), s.count(deployment, "web"))
			}
		},
		"the workload's label beats the namespace's": func(_ *testing.T, s *scene) {
			labelled := func(value string) fixture.Object {
				return manifest(deployment, "web", 3).With(value, "metadata", "labels", hold.AutoscalerWinsLabel)
			}
			s.Apply(labelled("false"))
			s.ScaleAs(deployment, "web", "keda", 5)
			s.awaitForced(labelled("false"), 3)
			s.label("false")
			s.awaitForced(manifest(fixture.Gadget, "witness", 3), 3)
			s.awaitForced(labelled("true"), 5)
		},
		"a Deployment rolls out after its ReplicaSet was scaled": func(_ *testing.T, s *scene) {
			s.Start(deployment.Manifest("web", 1))
			old := s.List(fixture.ReplicaSet)[0].GetName()
			s.ScaleAs(fixture.ReplicaSet, old, "kubectl", 0)
			s.awaitCount(fixture.ReplicaSet, old, 1)
			s.Apply(deployment.Manifest("web", 1).WithPodAnnotation("release", "2"))
			s.awaitCount(fixture.ReplicaSet, old, 0)
		},
		"a hold beats the scaler": func(t *testing.T, s *scene) {
			s.deploy(deployment, 3)
			s.ScaleAs(deployment, "web", "keda", 4)
			s.hold(deployment, "web", 1)
			s.deploy(deployment, 3)
			assert.Equal(t, 1, s.count(deployment, "web"))
			s.resume(deployment, "web")
			s.deploy(deployment, 3)
			assert.Equal(t, 4, s.count(deployment, "web"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *scene) {
				s.labelled()
				test(t, s)
			})
		})
	}
}

func TestTheRealAutoscalerWaitsForResume(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.label("true")
		s.Apply(manifest(deployment, "web", 1))
		s.hold(deployment, "web", 1)
		// The controller accepts a kind in lower case, so the label and the plugin must too.
		s.Apply(autoscaler().With(int64(4), "spec", "minReplicas").With("deployment", "spec", "scaleTargetRef", "kind"))
		s.Await("the autoscaler to be refused", func() bool {
			return strings.Contains(framework.ToJSON(s.Get(fixture.Autoscaler, "web").Object), "database restore")
		})
		assert.Equal(t, 1, s.count(deployment, "web"))

		s.resume(deployment, "web")
		s.Await("the autoscaler to scale", func() bool { return s.count(deployment, "web") == 4 })
		s.awaitForced(manifest(deployment, "web", 5), 4)
		assert.Contains(t, s.replicas("owners deploy/web").Stdout, " web(wins)\n")
	})
}
