package scale

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// twoVersions is stored as v2 and also served as v1, with no conversion webhook.
var twoVersions = workload.NewCustom("Twice", "spec.replicas", workload.Plain.Schema.Properties, func(k *workload.Kind) {
	k.Versions = []workload.Version{{Name: "v2", Count: k.CountPath()}, {Name: "v1", Count: k.CountPath()}}
})

// onlyIn gives the spec of the ith version one more field.
func onlyIn(i int, name string, schema apiextensionsv1.JSONSchemaProps) func(*apiextensionsv1.CustomResourceDefinition) {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Versions[i].Schema.OpenAPIV3Schema.Properties["spec"].Properties[name] = schema
	}
}

func TestOwnershipHoldsOnAnObjectThatAnotherVersionCannotExpress(t *testing.T) {
	onBothPaths(t, func(site *site) {
		// The field comes from a default. The main resource could not track a write of it, and Kubernetes 1.36
		// then wipes the owners.
		s := site.subject(twoVersions, onlyIn(0, "tier", apiextensionsv1.JSONSchemaProps{Type: "string", Default: &apiextensionsv1.JSON{Raw: []byte(`"gold"`)}}))
		s.play(scenario.Accepted(deploy(3).Through("v1")))
		require.NotEqual(s, workload.Unset, s.read().Value(workload.ParsePath("spec.tier")))
		s.takeOver()
	})
}

func TestOwnershipHoldsAgainstAVersionThatWasRemoved(t *testing.T) {
	onBothPaths(t, func(site *site) {
		s := site.subject(twoVersions)
		s.play(scenario.Accepted(deploy(3).Through("v1")))
		v1 := s.target
		v1.Kind.Versions = v1.Kind.Versions[1:]
		s.changeDefinition(`[{"op":"remove","path":"/spec/versions/1"}]`)
		s.caller.Await(s, http.StatusNotFound, framework.Get(v1.Path()))
		s.takeOver()
	})
}

func TestAWriteStoresNoDefaultThatOnlyItsVersionHas(t *testing.T) {
	onBothPaths(t, func(site *site) {
		// Both versions have the field, and only v1, which is not stored, gives it a default.
		s := site.subject(twoVersions,
			onlyIn(0, "tier", apiextensionsv1.JSONSchemaProps{Type: "string"}),
			onlyIn(1, "tier", apiextensionsv1.JSONSchemaProps{Type: "string", Default: &apiextensionsv1.JSON{Raw: []byte(`"gold"`)}}))
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(scale("hpa", 3).Through("v1"), scenario.Unchanged),
			scenario.Accepted(scale("hpa", 4).Through("v1"), scenario.OnlyTheCount, scenario.Generations(1)),
			scenario.Accepted(scale("ops", 5).Through("v1").Via(workload.Apply).Forced(), scenario.OnlyTheCount),
			scenario.Accepted(workload.Scale("ops", workload.Unset).Through("v1").Via(workload.Apply), scenario.OnlyTheCount, scenario.DefaultOrKept),
			scenario.Accepted(scale("hpa", 2).Through("v1"), scenario.OnlyTheCount, scenario.Count(2)),
		)
		assert.Equal(s, workload.Unset, s.read().Value(workload.ParsePath("spec.tier")))
	})
}
