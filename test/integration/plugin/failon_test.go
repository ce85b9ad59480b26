package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

const failOnAll = " --fail-on=conflict,overwrite,reset"

func TestFailOn(t *testing.T) {
	sh, kind := newStockShell(t), fixture.Deployment
	for _, name := range []string{"own", "scaled", "dropped", "autoscaled"} {
		sh.Apply(idle(name, 3))
	}
	sh.Apply(idle("single", 1))
	sh.ScaleAs(kind, "scaled", "ops", 5)
	sh.Apply(autoscaler(kind, "autoscaled", 1))
	sh.mustDeploy(flux, idle("forced", 3))
	sh.ScaleAs(kind, "forced", "ops", 5)

	// The last two get a warning of a reset, which this deploy would not bring about.
	sh.save("safe.yaml", idle("own", 4), idle("scaled", fixture.NoCount), idle("autoscaled", 3), idle("single", fixture.NoCount))
	sh.replicas("owners -o name -f safe.yaml" + failOnAll)
	sh.save("unsafe.yaml", idle("own", 4), idle("scaled", 3), idle("forced", 3), idle("dropped", fixture.NoCount))
	sh.replicas("owners -o name -f unsafe.yaml" + failOnAll)
	sh.replicas("owners -o name -f unsafe.yaml --fail-on reset --fail-on rejected")
	sh.must("replicas owners -f unsafe.yaml --fail-on=rejected")
	sh.must("replicas owners -f unsafe.yaml")
	assert.Equal(t, 9, sh.try("replicas owners -o json -f unsafe.yaml"+failOnAll).Code)
	assert.Contains(t, sh.must("replicas owners -o json -f safe.yaml"+failOnAll).Stdout, `"hypothetical": true`)
	sh.golden("fail-on")
}

func TestFailOnPassesWhatIsNewAndNothingThatItCannotCheck(t *testing.T) {
	sh := newStockShell(t)
	sh.Apply(idle("web", 3))
	sh.Apply(idle("dropped", 3))
	newKind := fixture.Kind{APIVersion: "new.example.com/v1", Name: "Flock", CountPath: []string{"spec", "replicas"}}
	elsewhere := idle("web", 3)
	elsewhere.SetNamespace("not-created-yet")

	sh.save("new.yaml", idle("new", 3), newKind.Manifest("new", 3))
	sh.replicas("owners -f new.yaml" + failOnAll)
	sh.replicas("owners -f new.yaml")
	sh.save("elsewhere.yaml", elsewhere)
	sh.replicas("owners -f elsewhere.yaml -n not-created-yet" + failOnAll)
	sh.write("config.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n")
	sh.replicas("owners -f config.yaml" + failOnAll)

	sh.write("empty.yaml", "")
	sh.replicas("owners -f empty.yaml" + failOnAll)
	sh.write("version.yaml", "apiVersion: apps/v2\nkind: Deployment\nmetadata: {name: web}\n")
	sh.replicas("owners -f version.yaml" + failOnAll)
	sh.save("quoted.yaml", idle("dropped", fixture.NoCount), idle("web", 0).With("7", "spec", "replicas"))
	sh.replicas("owners -o name -f quoted.yaml" + failOnAll)
	sh.replicas("owners -f quoted.yaml --as nobody" + failOnAll)

	sh.replicas("owners deploy/web" + failOnAll)
	sh.replicas("owners -f new.yaml --fail-on=conflicts")
	sh.replicas("owners -f new.yaml --fail-on=")
	sh.golden("fail-on-edges")
}
