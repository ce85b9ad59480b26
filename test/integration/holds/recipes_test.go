package holds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The tests in this file follow the recipes with holds, handover and release that the matrix does not.

// countsIn returns the replica counts that the Deployment "web" went through.
func countsIn(history []map[string]fixture.Object) (counts []int) {
	for _, objects := range history {
		if count := objects["web"].Count(); len(counts) == 0 || counts[len(counts)-1] != count {
			counts = append(counts, count)
		}
	}
	return counts
}

func TestSlowHelm4RecoversFromAConflictWithKubectlScale(t *testing.T) {
	framework.SlowOnly(t)
	c := &cell{scene: ours.scene(t), tool: helm4}
	c.mustDeploy(release("1", 3))
	c.mustDeploy(release("2", 3))
	scaleToZero(c)
	stop := c.Record(deployment)
	for _, exit := range []framework.Exit{upgrade(3)(c), rollback(c)} {
		assert.Contains(t, exit.Stderr, `conflict with "kubectl" with subresource "scale"`)
	}

	require.Zero(t, c.replicas("hold deploy/web").Code)
	assert.Contains(t, c.succeed("release deploy/web --manager kubectl"), `a hold has set the claim of "kubectl" aside`)
	for _, exit := range []framework.Exit{rollback(c), upgrade(3)(c)} {
		assert.Zero(t, exit.Code, exit.Stderr)
	}
	require.Zero(t, c.replicas("resume deploy/web --replicas 2").Code)
	require.Zero(t, c.replicas("release deploy/web --manager kubectl").Code)
	c.mustDeploy(release("3", 4))
	assert.Equal(t, []int{0, 2, 4}, countsIn(stop()))
}

// Flux takes over the fields of any manager whose name starts with "kubectl", at its next sync.
func TestSlowAHandoverOutlastsFlux(t *testing.T) {
	framework.SlowOnly(t)
	c := &cell{scene: stock.scene(t), tool: flux}
	c.mustDeploy(release("1", 10))
	stop := c.Record(deployment)
	require.Zero(t, c.replicas("handover deploy/web").Code)
	c.mustDeploy(release("2", fixture.NoCount))
	c.mustDeploy(release("3", fixture.NoCount))
	assert.Equal(t, []int{10}, countsIn(stop()))
}

// Flux applies only if a dry run shows a change. Its claim on the count must not outlast the line in the manifest.
func TestSlowFluxDropsTheCountDuringAHold(t *testing.T) {
	framework.SlowOnly(t)
	onBoth(t, func(t *testing.T, s *scene) {
		c := &cell{scene: s, tool: flux}
		c.mustDeploy(release("1", 6))
		stop := c.Record(deployment)
		for _, held := range []int32{0, 1, 6} {
			c.mustDeploy(release("1", 6))
			c.hold(deployment, "web", held)
			c.mustDeploy(release("1", fixture.NoCount))
			c.resume(deployment, "web")
			c.mustDeploy(release("1", fixture.NoCount))
			c.mustDeploy(release("2", fixture.NoCount))
		}
		assert.Equal(t, []int{6, 0, 6, 1, 6}, countsIn(stop()))
	})
}
