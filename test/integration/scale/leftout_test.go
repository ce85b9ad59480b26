package scale

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

func noWarning(o workload.Outcome) error {
	if len(o.Answer.Warnings) > 0 {
		return fmt.Errorf("the warnings are %q, want none", o.Answer.Warnings)
	}
	return nil
}

var (
	holdOnScale    = scale("ops", 8).Via(workload.Apply)
	releaseOnScale = workload.Scale("ops", workload.Unset).Via(workload.Apply)
	staysAtEight   = scenario.Warns("stays at 8 instead of being ")
)

func TestNoFormOfWriteScalesDownByLeavingTheCountOutSweep(t *testing.T) {
	forKinds(t, audited, everyKind(), func(s *subject) {
		s.forForms(func(s *subject, f form) {
			s.expect(http.StatusCreated, s.apply("gitops", 8))
			dry := s.reported(ok, f.call(s, nil).With(dryRun))
			assert.Empty(s, dry.annotation)

			kept := s.reported(ok, f.call(s, nil))
			assert.Equal(s, "kept", kept.outcome(s))
			require.Len(s, kept.warnings, 1)
			assert.Contains(s, kept.warnings[0], "/"+s.target.Name+": spec.replicas stays at 8 instead of being reset to 1, "+
				"because the write leaves it out; to get that default, set the field to 1")
			assert.Equal(s, kept.warnings, dry.warnings)
			assert.Equal(s, workload.Replicas(8), s.read().Count())
			assert.EqualValues(s, 1, s.read().Object().GetGeneration())

			assert.Empty(s, s.reported(ok, f.call(s, new(int32(1)))).warnings)
			assert.Equal(s, workload.Replicas(1), s.read().Count())
		})
	})
}

func TestNoFormOfWriteTakesAScalersCountByLeavingItOutSweep(t *testing.T) {
	forKinds(t, ours, append(everyKind(), workload.Plain, workload.Global), func(s *subject) {
		s.forForms(func(s *subject, f form) {
			s.expect(http.StatusCreated, s.apply("gitops", 3))
			for _, scaled := range []int{5, 0} {
				s.expect(ok, s.put(autoscaler, fmt.Sprint(scaled)))
				before := s.read().Object().GetResourceVersion()
				s.expect(ok, f.call(s, nil))
				s.assertCount(scaled, autoscaler+"/scale")
				assert.Equal(s, before, s.read().Object().GetResourceVersion(), "an operator that saw a change would write again")
			}
		})
	})
}

func TestClientSideApplyHandsTheCountToAnAutoscaler(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.clientSideApply(new(int32(8)))
		s.autoscale(s.reference())
		assert.Contains(s, s.clientSideApply(nil), "spec.replicas stays at 8")
		assert.Equal(s, workload.Replicas(8), s.read().Count())
		assert.Empty(s, s.clientSideApply(nil))
	})
}

func TestAnApplyToScaleThatLeavesTheCountOutKeepsItSweep(t *testing.T) {
	forKinds(t, ours, framework.Sized(oneOfEach, append(workload.Common(), workload.Atomic)), func(s *subject) {
		null := workload.Scale("other", workload.Null).Via(workload.Apply)
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(holdOnScale.Forced(), noWarning),
			scenario.Accepted(null, staysAtEight, scenario.Replies(8), scenario.Unchanged),
			scenario.Accepted(null.Forced(), staysAtEight, scenario.Unchanged),
			scenario.Accepted(releaseOnScale.Dry(), staysAtEight, scenario.Replies(8), scenario.Unchanged),
			scenario.Accepted(releaseOnScale, staysAtEight, scenario.Replies(8), scenario.Count(8), scenario.Owners(), scenario.Generations(0)),
			scenario.Accepted(releaseOnScale, noWarning, scenario.Unchanged),
		)
		if s.target.Kind.Custom() {
			assert.Equal(s, 3, s.overridesCounted("kept"))
		}
	})
}

func TestADeployerChangesItsOwnCountWithNoWarning(t *testing.T) {
	forKinds(t, ours, everyKind(), func(s *subject) {
		s.autoscale(s.reference())
		s.play(
			scenario.Accepted(deploy(4)),
			scenario.Refused(deployWithoutCount().With("spec.minReadySeconds", "1").If(workload.StaleVersion), scenario.Status(http.StatusConflict), noWarning),
			scenario.Refused(deployWithoutCount().With("metadata.labels.bad", `"not a label"`), scenario.BadInput("labels"), noWarning),
			scenario.Accepted(deploy(1), scenario.Count(1), noWarning),
			scenario.Accepted(deployWithoutCount(), scenario.Count(1), noWarning),
			scenario.Accepted(deploy(0)),
			scenario.Accepted(deployWithoutCount(), scenario.Count(1), noWarning),
			scenario.Accepted(deploy(8)),
			scenario.Accepted(holdOnScale, scenario.Owners("gitops", "ops/scale")),
			scenario.Accepted(deployWithoutCount(), scenario.Count(8), noWarning),
		)
	})
}

// For a Go client with omitempty, to leave such a count out is the only way to say 0.
func TestACountWithNoDefaultIsKeptOnlyForAnAutoscalerSweep(t *testing.T) {
	forKinds(t, ours, framework.Sized([]workload.Kind{workload.Plain}, []workload.Kind{workload.Plain, workload.Deep}), func(s *subject) {
		otherName, otherKind, otherGroup, lowerCase := s.reference(), s.reference(), s.reference(), s.reference()
		otherName.Name, otherKind.Kind, otherGroup.APIVersion = "other", "Other", "other.example.com/v1"
		lowerCase.Kind = strings.ToLower(lowerCase.Kind)
		s.autoscale(otherName)
		s.autoscale(otherKind)
		s.autoscale(otherGroup)
		unset := workload.Write{Manager: "gitops", Route: workload.MergePatch, Count: workload.Null}
		s.play(
			scenario.Accepted(deploy(8)),
			scenario.Accepted(deployWithoutCount().Dry(), scenario.Warns("this apply resets")),
			scenario.Accepted(unset, scenario.DefaultCount, noWarning),
			scenario.Accepted(deploy(8).Forced()),
		)

		// An autoscaler counts from the moment that it is stored, and until it is deleted.
		remove := s.autoscale(lowerCase)
		s.play(scenario.Accepted(deployWithoutCount(), staysAtEight, scenario.Count(8), scenario.Owners(), scenario.Generations(0)))
		remove()
		s.play(scenario.Accepted(unset, scenario.DefaultCount))
	})
}

func TestAVersionWithoutScaleKeepsTheCountToo(t *testing.T) {
	t.Parallel()
	newSite(t, ours).subject(workload.Versioned).play(
		scenario.Accepted(deploy(3).Through("v1")),
		scenario.Accepted(scale("ops", 8).Through("v2")),
		scenario.Accepted(workload.Edit("gitops", "spec.replicas", workload.Null).Through("v1"), staysAtEight, scenario.Unchanged),
	)
}

func TestAStructThatIsKeptForItsCountGetsItsDefaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Required, func(crd *apiextensionsv1.CustomResourceDefinition) {
		fields := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
		scaling := fields["scaling"]
		scaling.XMapType = new("atomic")
		fields["scaling"] = scaling
	})
	s.autoscale(s.reference())
	s.play(scenario.Accepted(deploy(8)), scenario.Accepted(deployWithoutCount(), scenario.Count(8), scenario.Holds("spec.scaling.mode", `"safe"`)))
}

func TestWithItsGateOffAResetGetsOnlyAWarning(t *testing.T) {
	forKinds(t, guarded, oneOfEach, func(s *subject) {
		resets := scenario.Warns("this apply resets spec.replicas from 8 to ")
		s.autoscale(s.reference())
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(holdOnScale.Forced()),
			scenario.Accepted(releaseOnScale, resets, scenario.DefaultCount),
			scenario.Accepted(deploy(8)),
		)
		s.paste(s.kubectl(s.target.Apply("", "image", nil).Body, "apply", "--server-side", "--validate=false", "--field-manager=gitops", "-n", s.namespace, "-f", "-"))
		s.assertCount(8, "kubectl/scale")
	})
}

func TestStockResetsInSilence(t *testing.T) {
	forKinds(t, gatesOff, oneOfEach, func(s *subject) {
		s.play(scenario.Accepted(deploy(8)), scenario.Accepted(deployWithoutCount(), scenario.DefaultCount, noWarning))
	})
}

func TestTheKeeperLeavesAloneWhatHasNoCount(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain, func(crd *apiextensionsv1.CustomResourceDefinition) { crd.Spec.Versions[0].Subresources = nil })
	s.labelNamespace("true")
	s.play(
		scenario.Accepted(deploy(3)),
		scenario.Accepted(workload.Edit("editor", "spec.replicas", "8")),
		scenario.Refused(deploy(3), scenario.Conflict("editor")),
		scenario.Accepted(workload.Edit("gitops", "spec.replicas", workload.Null), scenario.DefaultCount, noWarning),
	)
	settings := func(manager string) framework.Call {
		return framework.Call{
			Method: http.MethodPatch, Path: "/api/v1/namespaces/" + s.namespace + "/configmaps/settings", ContentType: framework.ApplyYAML,
			Body: `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings"},"data":{"by":"` + manager + `"}}`,
		}.With("fieldManager=" + manager)
	}
	s.expect(http.StatusCreated, settings("one"))
	s.expect(http.StatusConflict, settings("other"))
	s.expect(http.StatusConflict, settings("other").With(dryRun))
}
