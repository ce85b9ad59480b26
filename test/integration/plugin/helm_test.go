package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// Helm 3 owns the replica count of each Deployment that it creates, and none that has been scaled since. So
// the workloads here differ only in their releases.
func TestHelm3(t *testing.T) {
	sh, kind := newStockShell(t), fixture.Deployment
	sh.helmInstall("helm", idle("fresh", fixture.NoCount))
	sh.helmInstall("helm", idle("no-count", fixture.NoCount))
	sh.recordRelease(2, "failed", idle("no-count", 3))
	sh.helmInstall("helm", idle("counted", 3))
	sh.helmInstall("helm", idle("blank", 0).With(nil, "spec", "replicas"))
	sh.helmInstall(fluxHelm, idle("upgraded", fixture.NoCount))
	sh.recordRelease(10, "deployed", idle("upgraded", 3))
	sh.recordRelease(9, "deployed", idle("upgraded", 2))
	sh.Apply(autoscaler(kind, "fresh", 1))
	for _, name := range []string{"no-count", "counted", "blank", "upgraded"} {
		sh.Apply(autoscaler(kind, name, 1))
		sh.ScaleAs(kind, name, hpaManager, 5)
	}
	sh.helmInstall("helm", fixture.Widget.Manifest("custom", 3))
	sh.ScaleAs(fixture.Widget, "custom", "ops", 5)
	sh.replicas("owners deploy,wg")

	sh.save("dropped.yaml", idle("no-count", fixture.NoCount), idle("counted", fixture.NoCount))
	sh.replicas("owners -f dropped.yaml -o name")
	sh.replicas("handover deploy/fresh deploy/no-count")
	assert.Equal(t, []string{hpaManager}, sh.owners("deploy/no-count"))
	sh.replicas("handover deploy/counted deploy/blank deploy/upgraded")

	// Without the release, the plugin claims only what the workload shows.
	sh.helmInstall("helm", idle("untouched", 3))
	sh.Grant("dev", fixture.Right{Verbs: "get,patch", Resource: "deployments"}, fixture.Right{Verbs: "list", Resource: "horizontalpodautoscalers"})
	sh.replicas("owners deploy/no-count -o name --as dev")
	sh.replicas("owners -f dropped.yaml -o name --as dev")
	sh.replicas("handover deploy/no-count deploy/untouched --as dev")
	sh.Patch(fixture.Kind{APIVersion: "v1", Name: "Secret"}, "sh.helm.release.v1.fresh.v1", "test", `{"stringData":{"release":"damaged by hand!"}}`)
	sh.replicas("handover deploy/fresh")
	sh.golden("helm")
}
