package scale

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

const label = "truescale/autoscaler-wins"

func labelPatch(value string) string {
	return fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, label, value)
}

func (s *site) labelNamespace(value string) {
	s.expect(ok, framework.Call{Method: http.MethodPatch, Path: "/api/v1/namespaces/" + s.namespace, ContentType: framework.MergePatch, Body: labelPatch(value)})
}

func (s *subject) label(value string) {
	s.expect(ok, s.edit("labeller", framework.MergePatch, labelPatch(value)))
}

func labelled(write workload.Write, value string) workload.Write {
	return write.With("metadata.labels", workload.Value(fmt.Sprintf(`{%q:%q}`, label, value)))
}

var labelKeeps = scenario.Warns("the label " + label + " applies")

func TestTheLabelKeepsAScalersCountThroughEveryFormOfWriteSweep(t *testing.T) {
	forKinds(t, audited, append(everyKind(), workload.Plain), func(s *subject) {
		s.labelNamespace("true")
		s.forForms(func(s *subject, f form) {
			s.expect(http.StatusCreated, s.apply("gitops", 3))
			// KEDA has no HorizontalPodAutoscaler while it is paused, and cluster-autoscaler never has one.
			for scaler, scaled := range map[string]int{"keda": 0, "cluster-autoscaler": 7} {
				s.expect(ok, s.put(scaler, fmt.Sprint(scaled)))
				before := s.read().Object().GetResourceVersion()
				dry := s.expect(ok, f.call(s, new(int32(2))).With(dryRun))
				assert.Contains(s, dry.Body, fmt.Sprintf(`"replicas":%d`, scaled))

				kept := s.reported(ok, f.call(s, new(int32(2))))
				assert.Contains(s, kept.annotation, `{"outcome":"kept","manager":"gitops",`)
				assert.Contains(s, kept.annotation, fmt.Sprintf(`"owners":[{"manager":%q,"subresource":"scale"}],"from":%d,"to":2}`, scaler, scaled))
				require.Len(s, kept.warnings, 1)
				assert.Contains(s, kept.warnings[0], fmt.Sprintf("spec.replicas stays at %d instead of becoming 2, because %q scaled it", scaled, scaler))
				assert.Equal(s, report{warnings: kept.warnings}, s.reportOn(dry))
				s.assertCount(scaled, scaler+"/scale")
				assert.Equal(s, before, s.read().Object().GetResourceVersion(), "an operator that saw a change would write again")
			}
		})
	})
}

func TestTheLabelLetsTheRestOfADeployThroughSweep(t *testing.T) {
	kinds := framework.Sized([]workload.Kind{workload.Deployment, workload.Deep, workload.Atomic}, append(workload.Common(), workload.Atomic, workload.Versioned))
	forKinds(t, ours, kinds, func(s *subject) {
		const other = "spec.minReadySeconds"
		deploy := labelled(deploy(3), "true")
		s.play(
			scenario.Accepted(deploy.With(other, "1")),
			scenario.Accepted(scale("keda", 0)),
			scenario.Accepted(deploy.With(other, "2"), labelKeeps, scenario.Count(0), scenario.Holds(other, "2")),
			scenario.Later(scenario.Accepted(deploy.With(other, "2"), labelKeeps, scenario.Unchanged)),
			scenario.Accepted(deploy, labelKeeps, scenario.Count(0), scenario.OwnersOf(other)),

			scenario.Accepted(workload.Edit("editor", other, "5")),
			scenario.Refused(deploy.With(other, "2").Dry(), scenario.Conflict("editor"), noWarning),
			scenario.Refused(deploy.With(other, "2"), scenario.Conflict("editor"), noWarning),
			scenario.Refused(deploy.If(workload.StaleVersion), scenario.Status(http.StatusConflict), noWarning),
			scenario.Accepted(deploy.With(other, "2").Forced(), labelKeeps, scenario.Count(0), scenario.OwnersOf(other, "gitops")),
		)
		assert.Contains(s, s.read().Owners(), "keda/scale")
		if s.target.Kind.Custom() {
			assert.Equal(s, []int{4, 0}, []int{s.overridesCounted("kept"), s.overridesCounted("blocked")})
		}
	})
}

func TestTheLabelLetsADeployChangeTheRestOfAnAtomicStruct(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Atomic)
	s.labelNamespace("true")
	const mode = "spec.scaling.mode"
	update := workload.Write{Manager: "gitops", Route: workload.Put, Count: "3"}
	s.play(
		scenario.Accepted(deploy(3)),
		scenario.Accepted(scale("keda", 0)),
		scenario.Accepted(deploy(3).With(mode, `"a"`), scenario.Count(0), scenario.Holds(mode, `"a"`)),
		scenario.Accepted(deploy(3).With(mode, `"b"`).Forced(), scenario.Count(0), scenario.Holds(mode, `"b"`)),
		scenario.Accepted(update.With(mode, `"c"`), scenario.Count(0), scenario.Holds(mode, `"c"`), scenario.Owners("gitops", "keda/scale")),
	)
}

func TestAnOldCopyOfAnObjectDoesNotEndAScalersClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deployment)
	s.labelNamespace("true")
	s.expect(http.StatusCreated, s.apply("gitops", 3))
	saved := s.read().Object().DeepCopy()
	saved.SetResourceVersion("")
	s.expect(ok, s.put("keda", "0"))
	s.expect(ok, framework.Call{Method: http.MethodPut, Path: s.target.Path(), ContentType: framework.JSON, Body: framework.ToJSON(saved)}.With("fieldManager=gitops"))
	s.assertCount(0, "keda/scale")
}

func TestTheNearestLabelDecides(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		conflicts := []scenario.Step{scenario.Refused(deploy(3).Dry(), scenario.Conflict("ops/scale")), scenario.Refused(deploy(3), scenario.Conflict("ops/scale"))}
		kept := scenario.Accepted(deploy(3), labelKeeps, scenario.Unchanged)
		s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 0)))
		s.play(conflicts...)

		// A label counts from the moment that it is stored.
		s.labelNamespace("true")
		s.play(kept)
		s.label("false")
		s.play(conflicts...)
		s.labelNamespace("false")
		s.label("true")
		s.play(kept)

		// It also counts for the write that sets it, and for one that drops it.
		s.play(
			scenario.Accepted(workload.Write{Manager: "gitops", Route: workload.Put, Count: "3"}.With("metadata.labels", workload.Unset), scenario.Count(0)),
			scenario.Accepted(labelled(deploy(3), "true"), labelKeeps, scenario.Count(0)),
			scenario.Accepted(labelled(deploy(3), "false").Forced(), scenario.Count(3)),
		)
	})
}

func TestUnderTheLabelScalersStillScale(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.labelNamespace("true")
		s.autoscale(s.reference())
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(scale(autoscaler, 5)),
			scenario.Accepted(workload.Edit("flagger", "spec.replicas", "0"), scenario.Count(0)),
			scenario.Accepted(deploy(3).Forced(), labelKeeps, scenario.Count(0), scenario.Owners("flagger")),
			scenario.Accepted(workload.Edit("flagger", "spec.replicas", "2"), scenario.Count(2), noWarning),
			scenario.Accepted(scale("ops", 4), scenario.Count(4)),
		)
	})
}

// kubectl's first apply to an object that it did not create owns nothing of the spec but what it changes.
func TestClientSideApplyIsADeployerWhateverItOwns(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.labelNamespace("true")
	s.play(scenario.Accepted(workload.Manifest("creator", "3").Via(workload.Create).With("spec.image", `"image"`)), scenario.Accepted(scale("keda", 0)))
	warning := s.clientSideApply(new(int32(3)))
	s.assertCount(0, "keda/scale")
	s.paste(warning)
	s.assertCount(3, "kubectl/scale")
}

func TestAnOperatorStartsItsOwnChildUnderTheLabel(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.labelNamespace("true")
		s.autoscale(s.reference())
		update := workload.Write{Manager: "operator", Route: workload.Put, Count: "1"}
		s.play(
			scenario.Accepted(workload.Manifest("operator", "0").Via(workload.Create).With("metadata.ownerReferences", ownedBy("v1", "ConfigMap"))),
			scenario.Accepted(update, scenario.Count(1), noWarning),
			scenario.Accepted(scale(autoscaler, 5)),
			scenario.Accepted(update, labelKeeps, scenario.Count(5)),
		)
	})
}

func ownedBy(apiVersion, kind string) workload.Value {
	return workload.Value(fmt.Sprintf(`[{"apiVersion":%q,"kind":%q,"name":"parent","uid":"1","controller":true}]`, apiVersion, kind))
}

func TestAParentThatScalesHasTheSayOverAChildWithNoAutoscaler(t *testing.T) {
	t.Parallel()
	site := newSite(t, ours)
	parent := site.subject(workload.Plain).target.Kind
	s := site.subject(workload.StatefulSet)
	s.labelNamespace("true")
	update := workload.Write{Manager: "operator", Route: workload.Put, Count: "2"}
	s.play(
		scenario.Accepted(workload.Manifest("operator", "2").Via(workload.Create).With("metadata.ownerReferences", ownedBy(parent.APIVersion(""), parent.Kind))),
		scenario.Accepted(scale("ops", 5)),
		scenario.Accepted(update, scenario.Count(2), noWarning),
	)
	s.autoscale(s.reference())
	s.play(scenario.Accepted(scale(autoscaler, 5)), scenario.Accepted(update, labelKeeps, scenario.Count(5)))
}

func TestTheClaimOfAnAutoscalerEndsWithItSweep(t *testing.T) {
	forKinds(t, ours, everyKind(), func(s *subject) {
		s.labelNamespace("true")
		s.forForms(func(s *subject, f form) {
			remove := s.autoscale(s.reference())
			s.expect(http.StatusCreated, s.apply("gitops", 3))
			s.expect(ok, s.put(autoscaler, "5"))
			s.expect(ok, f.call(s, new(int32(6))))
			s.assertCount(5, autoscaler+"/scale")

			remove()
			if call := f.call(s, new(int32(6))); call.ContentType == framework.ApplyYAML && f.name != "forced apply" {
				s.expect(http.StatusConflict, call)
			} else {
				s.expect(ok, call)
				s.assertCount(6, "gitops")
			}
		})
	})
}

func TestTheClaimOfAnAutoscalerLastsWhileKEDAIsPaused(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deployment)
	scaledObjects := workload.NewCustom("ScaledObject", "spec.replicas", workload.Properties{"scaleTargetRef": {Type: "object", XPreserveUnknownFields: new(true)}})
	scaledObjects.Group, scaledObjects.Kind, scaledObjects.Resource = "keda.sh", "ScaledObject", "scaledobjects"
	scaledObjects.Versions = []workload.Version{{Name: "v1alpha1", NoScale: true}}
	require.NoError(t, s.env.InstallCRDs(t.Context(), scaledObjects.Definition()))
	paused := s.named(scaledObjects, "paused")
	s.expect(http.StatusCreated, paused.edit("keda", framework.ApplyYAML,
		`{"apiVersion":"keda.sh/v1alpha1","kind":"ScaledObject","metadata":{"name":"paused"},"spec":{"scaleTargetRef":{"name":"web"}}}`))

	s.labelNamespace("true")
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale(autoscaler, 5)), scenario.Accepted(deploy(3), labelKeeps, scenario.Unchanged))
	s.expect(ok, paused.target.Delete())
	s.play(scenario.Accepted(deploy(3).Forced(), scenario.Count(3)))
}

// Deploys race with a scaler, so that many of their attempts start from an object that has since changed.
func TestRacingDeploysNeverGetTheirCountIn(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.labelNamespace("true")
		s.expect(http.StatusCreated, s.apply("gitops", 3))
		s.expect(ok, s.put("keda", "0"))
		assert.Equal(s, map[int]int{ok: 20}, s.together(20, func(i int) framework.Call {
			if i%2 == 0 {
				return s.put("keda", fmt.Sprint(10+i))
			}
			return s.target.Apply("gitops", fmt.Sprint("image:", i), new(int32(3)))
		}))
		assert.Equal(s, []string{"keda/scale"}, s.read().Owners())
		if s.target.Kind.Custom() {
			assert.Equal(s, []int{10, 0}, []int{s.overridesCounted("kept"), s.overridesCounted("overridden")})
		}
	})
}

func TestInTheTrialTheLabelDoesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, trial).subject(workload.Deployment)
	s.labelNamespace("true")
	s.play(
		scenario.Accepted(deploy(3)),
		scenario.Accepted(scale("ops", 5)),
		scenario.Refused(deploy(3), scenario.Conflict("ops/scale")),
		scenario.Accepted(deploy(3).Forced(), scenario.Count(3)),
	)
}
