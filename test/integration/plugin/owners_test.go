package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestOwners(t *testing.T) {
	sh := newStockShell(t)
	sh.Apply(idle("plain", 2).With("shop", "metadata", "labels", "team"))
	sh.Apply(idle("autoscaled", 3))
	sh.Apply(autoscaler(fixture.Deployment, "autoscaled", 1))
	sh.Apply(idle("scaled", 2).With("shop", "metadata", "labels", "team"))
	sh.ScaleAs(fixture.Deployment, "scaled", "night shift's", 4)
	sh.Apply(idle("unowned", fixture.NoCount))
	sh.Apply(fixture.Deployment.Manifest("with-replicaset", 0))
	sh.Await("a ReplicaSet", func() bool { return len(sh.List(fixture.ReplicaSet)) > 0 })
	sh.Apply(fixture.Gadget.Manifest("untracked", 2))
	sh.untrack(fixture.Gadget, "untracked")
	sh.Apply(fixture.Gadget.Manifest("unset", fixture.NoCount))
	sh.Apply(fixture.OldWidget.Manifest("old", 3))
	sh.Apply(fixture.Crate.Manifest("atomic", 3))
	sh.mustDeploy(clientSide, idle("client-side", 2))
	sh.ScaleAs(fixture.Deployment, "client-side", "ops", 5)

	sh.replicas("owners")
	sh.replicas("owners deploy autoscaled -o wide")
	sh.replicas("owners wg/old crate/atomic -o wide")
	sh.replicas("owners deployments -l team=shop")
	sh.replicas("owners deploy/autoscaled -o json")
	sh.replicas("owners gadgets -o yaml")
	sh.replicas("owners deploy/plain wg/old -o name")
	sh.replicas("owners deploy/plain --no-headers")
	sh.replicas("owners sts")
	sh.replicas("owners sts -o json")

	sh.save("changed.yaml", idle("plain", 7), idle("autoscaled", 7), idle("scaled", 7), idle("unowned", 7), idle("client-side", 7))
	sh.replicas("owners -f changed.yaml")
	sh.save("dropped.yaml", idle("plain", fixture.NoCount), idle("scaled", fixture.NoCount), idle("client-side", fixture.NoCount))
	sh.replicas("owners -f dropped.yaml")
	sh.save("quoted.yaml", idle("plain", 0).With("7", "spec", "replicas"))
	sh.replicas("owners -f quoted.yaml")
	sh.golden("owners")

	// This comes last, and is not a test of its own, because every namespace shows a cluster-scoped workload.
	sh.install(region, apiextensionsv1.ClusterScoped)
	sh.save("region.yaml", region.Manifest("east", 2))
	sh.must("apply --validate=false -f region.yaml")
	defer sh.must("delete -f region.yaml")
	assert.Contains(t, sh.must("replicas owners -o name").Stdout, "region.plugin.example.com/east")
	assert.NotContains(t, sh.must("replicas set --all 0 -o name --dry-run=client").Stdout, "region", "--all stays in the namespace")
}

func TestOwnersOnStock(t *testing.T) {
	sh := newStockShell(t)
	for name, count := range map[string]int{"scaled": 4, "stopped": 0} {
		sh.Apply(idle(name, 2))
		sh.ScaleAs(fixture.Deployment, name, "ops", count)
	}
	sh.Apply(idle("unowned", fixture.NoCount))
	sh.ScaleAs(fixture.Deployment, "unowned", "ops", 3)
	sh.Apply(fixture.Gadget.Manifest("unset", fixture.NoCount))
	sh.replicas("owners deploy,gadgets")
	sh.golden("owners-stock")
}

func TestWithoutTheRightToReadTheCRD(t *testing.T) {
	sh := newShell(t)
	sh.AwaitSchemas()
	sh.Grant("dev", fixture.Right{Verbs: "get,list,patch", Resource: "widgets"}, fixture.Right{Verbs: "get", Resource: "widgets/scale"})
	sh.Apply(fixture.Widget.Manifest("clear", 3))
	sh.Apply(fixture.Widget.Manifest("twins", 3).With(int64(3), "spec", "shards").With("x", "spec", "colour"))
	sh.replicas("owners wg --as dev -o wide")
	sh.replicas("handover wg/twins --as dev")
	sh.replicas("handover wg/twins --as dev --replicas-path .spec.colour")
	sh.replicas("handover wg/twins --as dev --replicas-path .spec.size -o wide")
	sh.golden("no-crd")
}
