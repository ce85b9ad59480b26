package holds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestWhatResumeGivesBack(t *testing.T) {
	t.Parallel()
	autoscaled := func(s *scene) {
		s.Apply(autoscaler())
		s.ScaleAs(deployment, "web", hpa, 8)
	}
	for name, c := range map[string]struct {
		// Each case starts with a deploy of 3. The deploys during the hold are not forced.
		before, during func(*scene)
		held           int32
		deploys        []int
		says           string
		owners         []string
	}{
		"no deploy": {says: "3 (it was 0)", owners: []string{"gitops"}},
		"a deploy": {
			deploys: []int{5, 6, 6},
			says:    "6 (it was 0), as a deploy during the hold asked; before the hold it was 3", owners: []string{"gitops"},
		},
		"a deploy of the default": {
			deploys: []int{1},
			says:    "1 (it was 0), as a deploy during the hold asked; before the hold it was 3", owners: []string{"gitops"},
		},
		"a deploy and its rollback":     {held: 3, deploys: []int{6, 3}, says: "3", owners: []string{"gitops"}},
		"a deploy that drops the count": {deploys: []int{fixture.NoCount}, says: "3 (it was 0)"},
		"an autoscaler": {
			before: autoscaled, deploys: []int{2},
			says: "8 (it was 0), though a deploy during the hold asked for 2", owners: []string{hpa + "/scale"},
		},
		"an autoscaler that is deleted meanwhile": {
			before: autoscaled, during: func(s *scene) { s.Delete(fixture.Autoscaler, "web") }, deploys: []int{2},
			says: "2 (it was 0), as a deploy during the hold asked; before the hold it was 8", owners: []string{"gitops"},
		},
		"kubectl scale": {
			before: func(s *scene) { s.ScaleAs(deployment, "web", "kubectl", 5) }, deploys: []int{3},
			says: "5 (it was 0), though a deploy during the hold asked for 3", owners: []string{"kubectl/scale"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *scene) {
				s.deploy(deployment, 3)
				if c.before != nil {
					c.before(s)
				}
				s.hold(deployment, "web", c.held)
				for _, replicas := range c.deploys {
					s.Apply(manifest(deployment, "web", replicas))
					assert.EqualValues(t, c.held, s.count(deployment, "web"))
				}
				if c.during != nil {
					c.during(s)
				}
				assert.Equal(t, "deployment/web resumed at "+c.says+" (server dry run)\n", s.replicas("resume deploy/web --dry-run=server").Stdout)
				assert.Equal(t, "deployment/web resumed at "+c.says+"\n", s.replicas("resume deploy/web").Stdout)
				assert.Equal(t, c.owners, s.owners(deployment, "web"))
				s.requireNoTrace(deployment, "web")
			})
		})
	}
}

func TestAClientSideDeployDuringAHold(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		c := &cell{scene: s, tool: clientSide}
		c.mustDeploy(release("1", 3))
		for _, step := range []struct{ deploys, resumes int }{{6, 6}, {fixture.NoCount, 6}, {1, 1}} {
			c.hold(deployment, "web", 0)
			exit := clientSide.deploy(s, false, release("1", step.deploys))
			assert.Regexp(t, `^Warning: .*the replica count is held at 0 by admin .*; reason: database restore\n$`, exit.Stderr)
			c.resume(deployment, "web")
			assert.Equal(t, step.resumes, c.count(deployment, "web"))
		}
	})
}

func TestHoldAndResumeLeaveTheOwnersAsTheyWere(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.Apply(manifest(fixture.Widget, "web", 3))
		s.ScaleAs(fixture.Widget, "web", "autoscaler", 4)
		before := s.Get(fixture.Widget, "web").GetManagedFields()

		s.hold(fixture.Widget, "web", 0)
		_, err := s.holds.Resume(s.Ctx, s.find(fixture.Widget, "web"), hold.ResumeOptions{Replicas: new(int32(7))})
		require.NoError(t, err)
		assert.ElementsMatch(t, before, s.Get(fixture.Widget, "web").GetManagedFields())
		assert.Equal(t, 7, s.count(fixture.Widget, "web"))
	})
}

func TestAnUnsetCountComesBackUnset(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		for _, o := range []fixture.Object{
			manifest(fixture.Widget, "plain", fixture.NoCount),
			manifest(fixture.Crate, "no-struct", fixture.NoCount),
			manifest(fixture.Crate, "atomic", fixture.NoCount).With("south", "spec", "pool", "zone"),
			manifest(pool, "defaults", fixture.NoCount),
			manifest(pool, "sibling", fixture.NoCount).With("south", "spec", "nodes", "zone"),
			pool.Empty("no-spec"),
		} {
			s.Apply(o)
			spec := s.Get(o.Kind, o.GetName()).Object["spec"]
			s.hold(o.Kind, o.GetName(), 2)
			s.Apply(o)
			assert.Equal(t, 2, s.count(o.Kind, o.GetName()), o.GetName())
			assert.True(t, s.resume(o.Kind, o.GetName()).Unset, o.GetName())
			assert.Equal(t, spec, s.Get(o.Kind, o.GetName()).Object["spec"], o.GetName())
			s.Apply(o)
		}
	})
}

func TestACountThatADeployCouldNotHaveHadIsNotRestored(t *testing.T) {
	onBoth(t, func(t *testing.T, s *scene) {
		s.deploy(pool, 3)
		s.hold(pool, "web", 0)
		s.deploy(pool, 21)
		assert.Equal(t, "pool.holds.example.com/web resumed at 3 (it was 0), though a deploy during the hold asked for 21\n", s.replicas("resume pool/web").Stdout)
	})
}
