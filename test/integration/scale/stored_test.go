package scale

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// These tests are about custom resources that are stored in a state which a built-in kind cannot be in.

func TestAnUnsetCountReadsAsThatOfTheStatus(t *testing.T) {
	for _, route := range []workload.Route{workload.Put, workload.JSONPatch, workload.MergePatch, workload.Apply} {
		t.Run(string(route), func(t *testing.T) {
			onBothPaths(t, func(site *site) {
				s := site.subject(workload.Plain)
				running := workload.Edit("controller", "status.replicas", "3")
				running.Subresource = "status"
				s.play(scenario.Accepted(deployWithoutCount()), scenario.Accepted(running))
				assert.Contains(s, s.expect(ok, framework.Get(s.target.ScalePath())).Body, `"spec":{"replicas":3}`)

				if route != workload.Put {
					s.play(scenario.Accepted(workload.Scale("ops", workload.Unset).Via(route), scenario.Replies(3), scenario.Unchanged))
				}
				s.play(scenario.Accepted(scale("ops", 3).Via(route), scenario.Count(3), scenario.Owners("ops/scale")))
				if route == workload.Apply {
					s.play(scenario.Accepted(workload.Scale("ops", workload.Unset).Via(route), scenario.Replies(3), scenario.DefaultOrKept))
				}
			})
		})
	}
}

func TestAWriteRepairsACountBeyondInt32(t *testing.T) {
	onBothPaths(t, func(site *site) {
		// Nothing limits the count in the version that has no scale subresource.
		s := site.subject(workload.Versioned)
		for _, route := range []workload.Route{workload.Put, workload.JSONPatch, workload.MergePatch, workload.Apply} {
			s.play(scenario.Accepted(workload.Manifest("gitops", "4294967299").Through("v1").Forced()))
			assert.Contains(s, s.expect(ok, framework.Get(s.target.ScalePath())).Body, `"spec":{"replicas":2147483647}`)
			s.play(scenario.Accepted(scale("ops", 3).Via(route).Forced(), scenario.Count(3), scenario.Owners("ops/scale")))
		}
	})
}

func TestAnObjectThatNoLongerFitsItsSchemaIsScaledAsAnyOther(t *testing.T) {
	onBothPaths(t, func(site *site) {
		s := site.subject(workload.Plain)
		s.play(scenario.Accepted(deploy(3)))
		s.changeDefinition(`[{"op":"replace","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/image/type","value":"integer"}]`)
		s.caller.Await(s, http.StatusInternalServerError, s.target.Apply("gitops", "image", nil).With("dryRun=All"))

		apply, release := scale("ops", 5).Via(workload.Apply), workload.Scale("ops", workload.Unset).Via(workload.Apply)
		s.play(
			scenario.Refused(apply.Dry(), scenario.Conflict("gitops")),
			scenario.Refused(apply, scenario.Conflict("gitops")),
			scenario.Accepted(apply.Forced().Dry(), scenario.Replies(5), scenario.Unchanged),
			scenario.Accepted(apply.Forced(), scenario.Count(5), scenario.Owners("ops/scale"), scenario.OnlyTheCount),
			scenario.Accepted(release.Dry(), scenario.Unchanged),
			scenario.Accepted(release, scenario.DefaultOrKept, scenario.OnlyTheCount),
			scenario.Accepted(scale("hpa", 2), scenario.Count(2), scenario.Owners("hpa/scale"), scenario.OwnersOf("spec.image", "gitops")),
		)
	})
}
