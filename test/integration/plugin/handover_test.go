package plugin

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// counts returns each value that the count of "web" has had.
func counts(history []map[string]fixture.Object) (all []int) {
	for _, state := range history {
		all = append(all, state["web"].Count())
	}
	return slices.Compact(all)
}

func TestTheCountNeverDips(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		kind     fixture.Kind
		deployer string
	}{
		"Deployment server-side":      {fixture.Deployment, gitops},
		"Deployment with Flux":        {fixture.Deployment, flux},
		"Deployment client-side":      {fixture.Deployment, clientSide},
		"custom resource server-side": {fixture.Widget, gitops},
		"custom resource client-side": {fixture.Widget, clientSide},
	} {
		t.Run(name, func(t *testing.T) {
			sh, kind, web := newStockShell(t), tc.kind, tc.kind.Name+"/web"
			sh.mustDeploy(tc.deployer, kind.Manifest("web", 3))
			stop := sh.Record(kind)

			sh.Apply(autoscaler(kind, "web", 2))
			assert.Empty(t, sh.must("replicas handover "+web).Stderr)
			assert.Contains(t, sh.owners(web), holder)
			sh.mustDeploy(tc.deployer, kind.Manifest("web", fixture.NoCount))

			sh.Apply(autoscaler(kind, "web", 4))
			sh.Await("the autoscaler's write", func() bool { return sh.Get(kind, "web").Count() == 4 })
			assert.Equal(t, []string{hpaManager}, sh.owners(web))
			assert.False(t, slices.ContainsFunc(sh.Get(kind, "web").GetManagedFields(), managedBy(holder)), "the holder is left")
			sh.mustDeploy(tc.deployer, kind.Manifest("web", fixture.NoCount))

			sh.Delete(fixture.Autoscaler, "web")
			if tc.deployer == gitops {
				require.ErrorContains(t, sh.deploy(tc.deployer, kind.Manifest("web", 5)), `conflict with "`+hpaManager)
			}
			sh.must("replicas release " + web)
			sh.mustDeploy(tc.deployer, kind.Manifest("web", fixture.NoCount))
			sh.mustDeploy(tc.deployer, kind.Manifest("web", 5))
			assert.Equal(t, []int{3, 4, 5}, counts(stop()))
		})
	}
}

func managedBy(manager string) func(metav1.ManagedFieldsEntry) bool {
	return func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager }
}

// The same watch sees the dip that a handover prevents.
func TestTheCountDipsWithoutAHandover(t *testing.T) {
	sh := newStockShell(t)
	for _, apply := range []string{gitops, clientSide} {
		sh.mustDeploy(apply, idle("web", 3))
		stop := sh.Record(fixture.Deployment)
		sh.mustDeploy(apply, idle("web", fixture.NoCount))
		assert.Equal(t, []int{3, 1}, counts(stop()), apply)
		sh.Delete(fixture.Deployment, "web")
	}
}

// In each case the obvious way to share the replica count would not keep it.
func TestHandoverFromAwkwardStates(t *testing.T) {
	t.Parallel()
	deployment, none := fixture.Deployment, fixture.NoCount
	scaleTo := func(n int) func(*shell) { return func(sh *shell) { sh.ScaleAs(deployment, "web", "ops", n) } }
	untrack := func(sh *shell) { sh.untrack(deployment, "web") }
	crate := fixture.Crate.Manifest("web", 3).With("east", "spec", "pool", "zone")
	for name, tc := range map[string]struct {
		before, after fixture.Object
		// first and then are the deployers before and after the handover.
		first, then string
		meddle      func(*shell)
		want        int
	}{
		"zero":                  {idle("web", 0), idle("web", none), gitops, gitops, nil, 0},
		"scaled to zero":        {idle("web", 3), idle("web", none), clientSide, clientSide, scaleTo(0), 0},
		"moved to server-side":  {idle("web", 3), idle("web", none), clientSide, "kubectl", nil, 3},
		"no managedFields":      {idle("web", 3), idle("web", none), flux, flux, untrack, 3},
		"handed over by v0.1.0": {idle("web", 3), idle("web", none), flux, flux, func(sh *shell) { sh.applyCount("web", formerHolder) }, 3},
		"version without scale": {fixture.OldWidget.Manifest("web", 3), fixture.OldWidget.Manifest("web", none), gitops, gitops, nil, 3},
		"atomic struct":         {crate, fixture.Crate.Manifest("web", none), gitops, gitops, nil, 3},
		"no spec is left":       {fixture.Gadget.Empty("web").With(int64(3), "spec", "replicas"), fixture.Gadget.Empty("web"), clientSide, clientSide, nil, 3},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newStockShell(t)
			sh.mustDeploy(tc.first, tc.before)
			if tc.meddle != nil {
				tc.meddle(sh)
			}
			sh.save("before.yaml", tc.before)
			sh.must("replicas handover -f before.yaml")
			if tc.then == "kubectl" {
				// kubectl itself moves its client-side fields to its new field manager.
				sh.save("after.yaml", tc.after)
				sh.must("apply --server-side --validate=false -f after.yaml")
			}
			// Flux takes over before-first-apply only at the sync after the one that created that entry.
			for range 2 {
				sh.mustDeploy(tc.then, tc.after)
			}
			assert.Equal(t, tc.want, sh.Get(tc.after.Kind, "web").Count())
		})
	}
}

// A stock server does not record who scaled a count that had no owner, so the next deploy would overwrite it.
func TestHandoverOfAnUnownedCountGivesTheScalerItsClaim(t *testing.T) {
	sh := newStockShell(t)
	sh.Apply(idle("web", fixture.NoCount))
	sh.must("replicas handover deploy/web")
	sh.ScaleAs(fixture.Deployment, "web", "ops", 3)
	assert.ErrorContains(t, sh.deploy(gitops, idle("web", 1)), `conflict with "ops"`)
}

func TestHandoverAndReleaseTranscript(t *testing.T) {
	sh := newStockShell(t)
	sh.save("app.yaml", fixture.Widget.Manifest("cache", 3))
	sh.must("apply --validate=false -f app.yaml")
	before := sh.Get(fixture.Widget, "cache")
	sh.replicas("handover wg/cache --dry-run=client")
	sh.replicas("handover wg/cache --dry-run=server")
	sh.replicas("release wg/cache --manager kubectl-client-side-apply --dry-run=client")
	sh.replicas("release wg/cache --manager kubectl-client-side-apply --dry-run=server")
	require.Equal(t, before, sh.Get(fixture.Widget, "cache"))

	sh.Apply(idle("web", 3))
	sh.Apply(autoscaler(fixture.Deployment, "web", 1))
	sh.replicas("handover deploy/web -o wide")
	sh.replicas("handover deploy/web -o yaml")
	sh.replicas("release deploy/web --manager " + holder)
	sh.replicas("set deploy/web 4 -o wide")
	sh.replicas("handover deploy/web")

	sh.Apply(fixture.Gadget.Manifest("unset", fixture.NoCount))
	sh.replicas("handover gadget/unset")
	sh.Apply(fixture.Crate.Manifest("atomic", 3).With("east", "spec", "pool", "zone"))
	sh.replicas("handover crate/atomic")
	sh.replicas("release crate/atomic --manager gitops")
	sh.replicas("release crate/atomic --manager " + holder)
	sh.Apply(fixture.Gadget.Empty("bare").With(int64(2), "spec", "replicas"))
	sh.replicas("release gadget/bare --manager gitops -o wide")
	sh.replicas("release gadget/bare --manager gitops")
	sh.golden("handover")
}
