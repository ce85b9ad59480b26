package scale

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestACustomResourceMayBeCalledDeployments(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours)
	builtIn := s.subject(workload.Deployment)
	custom := s.subject(workload.NewCustom("Own", "spec.size", workload.Properties{"size": {Type: "integer"}},
		func(k *workload.Kind) { k.Kind, k.Resource = "Deployment", "deployments" }))

	builtIn.play(scenario.Accepted(deploy(3)))
	custom.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 7), scenario.Count(7), scenario.Owners("ops/scale")))
	builtIn.play(scenario.Accepted(scale("hpa", 4), scenario.Count(4), scenario.Owners("hpa/scale"), scenario.Generations(1)))
	assert.Equal(t, workload.Replicas(7), custom.read().Count())
}

func TestABuiltInScaleIsValidatedAsAScale(t *testing.T) {
	forKinds(t, ours, workload.BuiltIn(), func(s *subject) {
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Refused(scale("ops", -1), scenario.Says(`Scale.autoscaling "web" is invalid: spec.replicas: Invalid value: -1: must be greater than or equal to 0`)),
		)
		// Declarative validation reads the request's RequestInfo, and counts where it disagrees.
		assert.Zero(s, s.metric("apiserver_validation_declarative_validation_mismatch_total", nil))
	})
}

func TestACustomResourceRefusesStrategicMerge(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.play(scenario.Accepted(deploy(3)), scenario.Refused(scale("ops", 4).Via(workload.StrategicMerge), scenario.Status(http.StatusUnsupportedMediaType)))
}

func TestTheBodyOfAnApplyIsChecked(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		apply := scale("ops", 3).Via(workload.Apply)
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Refused(apply.With("kind", `"Deployment"`), scenario.BadInput("invalid object type: autoscaling/v1, Kind=Deployment")),
			scenario.Refused(apply.With("apiVersion", `"apps/v1"`), scenario.BadInput("invalid object type: apps/v1, Kind=Scale")),
			scenario.Refused(apply.With("metadata.name", `"other"`), scenario.BadInput("the name of the object (other) does not match")),
			scenario.Refused(apply.With("metadata.namespace", `"other"`), scenario.BadInput("does not match the namespace")),
			scenario.Refused(apply.With("metadata.managedFields", `[]`), scenario.BadInput("metadata.managedFields must be nil")),
			scenario.Refused(apply.With("metadata.labels", `7`), scenario.BadInput("metadata.labels")),
			scenario.Refused(apply.With("metadata.resourceVersion", `"latest"`), scenario.BadInput("metadata.resourceVersion")),
		)
	})
}

func TestConcurrentRequestsShareNoState(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		const writers = 16
		subjects, codes := make([]*subject, writers), make([]<-chan int, writers)
		for i := range subjects {
			subjects[i] = s.named(s.target.Kind, fmt.Sprint("web-", i))
			subjects[i].play(scenario.Accepted(deploy(100)))
		}
		for i, each := range subjects {
			codes[i] = s.inBackground(s.Context(), each.put(fmt.Sprint("writer-", i), strconv.Itoa(i)))
		}
		for i, each := range subjects {
			require.Equal(s, ok, <-codes[i])
			state := each.read()
			assert.Equal(s, workload.Replicas(i), state.Count())
			assert.Equal(s, []string{fmt.Sprint("writer-", i, "/scale")}, state.Owners())
		}
	})
}

func TestARetryStartsFromTheLiveEntries(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.play(scenario.Accepted(deploy(3)))
		arrived, release := s.holdFirstWrite()
		code := s.inBackground(s.Context(), s.put("ops", "5"))
		<-arrived

		// The held attempt now loses in etcd, and the next finds its count stored already.
		s.play(scenario.Accepted(deploy(5)), scenario.Accepted(workload.Label("other")))
		release()
		require.Equal(s, ok, <-code)
		state := s.read()
		assert.Equal(s, []string{"gitops"}, state.Owners())
		assert.Equal(s, []string{"other"}, state.OwnersOf(workload.ParsePath("metadata.labels."+workload.KeyPrefix+"other")))
	})
}

func TestARequestThatTimedOutLeavesTheNextAlone(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.play(scenario.Accepted(deploy(3)))
		arrived, release := s.holdFirstWrite()
		code := s.inBackground(s.Context(), s.target.Scale("late", framework.JSONPatch, "9").With("timeout=5s"))
		<-arrived
		require.NotEqual(s, ok, <-code)

		release()
		s.play(scenario.Accepted(scale("ops", 4), scenario.Count(4), scenario.Owners("ops/scale")))
	})
}

func TestMutatingAdmissionHasTheLastWordOnTheCount(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.play(scenario.Accepted(deploy(3)))
		s.install(hook{mutating: true, handle: func(admission.Request) admission.Response {
			return admission.Patched("", jsonpatch.NewOperation("add", "/spec/replicas", 6))
		}})
		s.play(
			// As on the main resource, a writer who changes nothing owns nothing, whatever admission does next.
			scenario.Accepted(scale("ops", 3), scenario.Replies(6), scenario.Count(6), scenario.Owners("gitops")),
			scenario.Accepted(scale("ops", 9), scenario.Count(6), scenario.Owners("ops/scale"), scenario.Generations(0)),
			scenario.Refused(scale("hpa", 2).Via(workload.Apply), scenario.Conflict("ops/scale")),
		)
	})
}

func TestValidatingAdmissionRefusesAWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.play(scenario.Accepted(deploy(3)))
	s.install(hook{handle: func(admission.Request) admission.Response { return admission.Denied("no") }})
	s.expect(http.StatusForbidden, s.put("ops", "4"))
	assert.Equal(t, workload.Replicas(3), s.read().Count())
}

func TestTheFirstApplyDoesNotClaimTheStatus(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		status := workload.Edit("controller", "status.replicas", "3")
		status.Subresource = "status"
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(status),
			scenario.Accepted(workload.ClearManagedFields(), scenario.Untracked),
			scenario.Accepted(scale("ops", 3).Via(workload.Apply),
				scenario.Owners(workload.BeforeFirstApply, "ops/scale"), scenario.Holds("status.replicas", "3"), scenario.OwnersOf("status.replicas")),
		)
	})
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.expect(http.StatusNotFound, s.put("ops", "1"))
	s.play(
		scenario.Accepted(deploy(3)),
		scenario.Accepted(scale("ops", 4)),
		scenario.Accepted(scale("ops", 5).Dry()),
		scenario.Accepted(scale("ops", 5).Via(workload.MergePatch)),
		scenario.Refused(scale("ops", -1), scenario.BadCount),
		scenario.Refused(scale("hpa", 6).Via(workload.Apply), scenario.Conflict("ops/scale")),
		scenario.Refused(scale("hpa", 6).Via(workload.Apply).Dry(), scenario.Conflict("ops/scale")),
		scenario.Refused(scale("ops", 6).If(workload.StaleVersion), scenario.Status(http.StatusConflict)),
	)

	for _, want := range []struct{ operation, result string }{
		{"update", "not_found"}, {"update", "success"}, {"patch", "success"}, {"update", "invalid"}, {"apply", "conflict"}, {"update", "conflict"},
	} {
		assert.Equal(t, 1, s.metric("apiserver_scale_writes_total", map[string]string{"group": s.group, "operation": want.operation, "result": want.result}), "%+v", want)
	}
	for _, cause := range []string{"ownership", "precondition"} {
		assert.Equal(t, 1, s.metric("apiserver_scale_conflicts_total", map[string]string{"group": s.group, "cause": cause}), cause)
	}
	assert.Zero(t, s.metric("apiserver_scale_tracking_failures_total", map[string]string{"group": s.group}))
}
