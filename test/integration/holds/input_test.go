package holds

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestAnUnsetCountMustBeNamed(t *testing.T) {
	s := newScene(t)
	s.Apply(manifest(fixture.Crate, "web", fixture.NoCount))
	_, err := s.holds.Hold(s.Ctx, s.find(fixture.Crate, "web"), hold.Options{})
	require.ErrorContains(t, err, "its replica count is unset")
	s.hold(fixture.Crate, "web", 0)
	assert.Equal(t, 0, s.count(fixture.Crate, "web"))
}

func TestACountThatTheWorkloadCannotHaveIsNotHeld(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Namespace = ""
		s.Apply(manifest(fleet, "small", 3))
		small, tooMany := s.find(fleet, "small"), new(int32(11))

		_, err := s.holds.Hold(s.Ctx, small, hold.Options{Replicas: tooMany})
		require.ErrorContains(t, err, "10 ships at most")
		assert.Nil(t, s.resume(fleet, "small").Hold)

		s.hold(fleet, "small", 1)
		_, err = s.holds.Hold(s.Ctx, small, hold.Options{Replicas: tooMany})
		require.ErrorContains(t, err, "10 ships at most")
		_, err = s.holds.Resume(s.Ctx, small, hold.ResumeOptions{Replicas: tooMany})
		require.ErrorContains(t, err, "10 ships at most")
		s.awaitForced(manifest(fleet, "small", 3), 1)
	})
}

func TestALongNameCanBeHeld(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		for _, last := range []string{"a", "b"} {
			name := strings.Repeat("x.", 126) + last
			s.Apply(manifest(fixture.Gadget, name, 3))
			s.hold(fixture.Gadget, name, 1)
			s.Apply(manifest(fixture.Gadget, name, 4))
			_, err := s.holds.Hold(s.Ctx, s.find(fixture.Gadget, name), hold.Options{Replicas: new(int32(2)), Reason: "another"})
			require.NoError(t, err)
			s.Apply(manifest(fixture.Gadget, name, 5))
			assert.Equal(t, 1, s.count(fixture.Gadget, name))
		}
		assert.Len(t, s.list(), 4)
	})
}

func TestADryRunStoresNothing(t *testing.T) {
	s := newScene(t)
	s.Apply(manifest(deployment, "free", 3))
	s.Apply(manifest(deployment, "held", 3))
	s.hold(deployment, "held", 1)
	before := s.list()
	for _, dryRun := range []scaling.DryRun{scaling.DryRunClient, scaling.DryRunServer} {
		result, err := s.holds.Hold(s.Ctx, s.find(deployment, "free"), hold.Options{Replicas: new(int32(0)), DryRun: dryRun})
		require.NoError(t, err)
		assert.EqualValues(t, 0, result.Change.To)
		result, err = s.holds.Resume(s.Ctx, s.find(deployment, "held"), hold.ResumeOptions{DryRun: dryRun})
		require.NoError(t, err)
		assert.EqualValues(t, 3, result.Change.To)
	}
	assert.Equal(t, before, s.list())
	assert.Equal(t, [2]int{3, 1}, [2]int{s.count(deployment, "free"), s.count(deployment, "held")})
}
