package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/scaling"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// report is what the server has said about one write.
type report struct {
	annotation string
	warnings   []string
}

func (r report) outcome(t require.TestingT) string {
	var record struct{ Outcome string }
	if r.annotation != "" {
		require.NoError(t, json.Unmarshal([]byte(r.annotation), &record))
	}
	return record.Outcome
}

// reportOn needs a server that writes the audit log.
func (s *site) reportOn(reply framework.Reply) report {
	s.Helper()
	var event auditv1.Event
	require.NoError(s, json.Unmarshal([]byte(s.auditEvent(reply)), &event))
	r := report{annotation: event.Annotations["truescale/replica-override"]}
	warnings, errs := utilnet.ParseWarningHeaders(reply.Header.Values("Warning"))
	require.Empty(s, errs)
	for _, warning := range warnings {
		r.warnings = append(r.warnings, warning.Text)
	}
	return r
}

func (s *subject) reported(code int, call framework.Call) report {
	s.Helper()
	return s.reportOn(s.expect(code, call))
}

func (s *subject) apply(manager string, replicas int32) framework.Call {
	return s.target.Apply(manager, "image", &replicas)
}

func (s *subject) edit(manager, mediaType, body string) framework.Call {
	return framework.Call{Method: http.MethodPatch, Path: s.target.Path(), ContentType: mediaType, Body: body}.With("fieldManager=" + url.QueryEscape(manager))
}

func (s *subject) setCount(manager string, replicas int) framework.Call {
	return s.edit(manager, framework.MergePatch, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// overridesCounted needs a custom kind, whose group is the test's own.
func (s *subject) overridesCounted(outcome string) int {
	return s.metric("apiserver_replica_overrides_total", map[string]string{"group": s.group, "resource": s.target.Kind.Resource, "outcome": outcome})
}

// awaitEvents returns the Events of the subject once it has one. They are stored in the order of their writes.
func (s *subject) awaitEvents() (events []corev1.Event) {
	s.Helper()
	selector := "involvedObject.uid=" + string(s.read().Object().GetUID())
	framework.Await(s, "an Event", func() bool {
		list, err := s.kube.CoreV1().Events("").List(s.Context(), metav1.ListOptions{FieldSelector: selector})
		require.NoError(s, err)
		events = list.Items
		return len(events) > 0
	})
	return events
}

const force, dryRun = "force=true", "dryRun=All"

func TestAnOverrideIsReportedSweep(t *testing.T) {
	forKinds(t, audited, framework.Sized(oneOfEach, append(workload.BuiltIn(), workload.Plain, workload.Global)), func(s *subject) {
		s.expect(http.StatusCreated, s.apply("gitops", 3))
		s.expect(ok, s.put("ops", "0"))

		blocked := s.reported(http.StatusConflict, s.apply("gitops", 3))
		assert.JSONEq(s, `{"outcome":"blocked","manager":"gitops","operation":"Apply","owners":[{"manager":"ops","subresource":"scale"}],"from":0,"to":3}`, blocked.annotation)
		assert.Empty(s, blocked.warnings)
		assert.Zero(s, s.reported(http.StatusConflict, s.apply("gitops", 3).With(dryRun)))

		dry := s.reported(ok, s.apply("gitops", 4).With(force).With(dryRun))
		assert.Empty(s, dry.annotation)
		require.Len(s, dry.warnings, 1)
		assert.Contains(s, dry.warnings[0], "from 0 to 4")

		const story = `"gitops" changed the replica count from 0 to 3, overriding what "ops" had set through the scale subresource`
		forced := s.reported(ok, s.apply("gitops", 3).With(force))
		assert.JSONEq(s, `{"outcome":"overridden","manager":"gitops","operation":"ForcedApply","owners":[{"manager":"ops","subresource":"scale"}],"from":0,"to":3}`, forced.annotation)
		require.Len(s, forced.warnings, 1)
		assert.Contains(s, forced.warnings[0], "/web: field manager "+story+"; to restore the count, run ")

		events := s.awaitEvents()
		require.Len(s, events, 1, "the dry run must leave no Event")
		assert.Equal(s, []string{"Warning", "ReplicasOverridden", "Field manager " + story}, []string{events[0].Type, events[0].Reason, events[0].Message})
		if s.target.Kind.Custom() {
			assert.Equal(s, []int{1, 1}, []int{s.overridesCounted("overridden"), s.overridesCounted("blocked")})
		}

		s.paste(forced.warnings[0])
		s.assertCount(0, "kubectl/scale")
	})
}

func TestKubectlDescribeSaysWhoRestartedAWorkload(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deployment)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 0)))
	kubectl := func(args ...string) framework.Exit {
		return framework.Run(t, s.env.Kubectl(t.Context(), append(args, "-n", s.namespace, "deployment/web")...))
	}
	assert.Contains(t, kubectl("patch", "-p", `{"spec":{"replicas":2}}`).Stderr, `Warning: deployment.apps/web: field manager "kubectl-patch" changed`)
	s.awaitEvents()
	assert.Regexp(t, `ReplicasOverridden .* kube-apiserver +Field manager "kubectl-patch" changed the replica count from 0 to 2`, kubectl("describe").Stdout)
}

func TestOverridesAreFoundInEveryShapeOfCustomResource(t *testing.T) {
	forKinds(t, ours, []workload.Kind{workload.Deep, workload.Atomic, workload.Versioned, workload.Renamed}, func(s *subject) {
		s.play(
			scenario.Accepted(deploy(3)),
			scenario.Accepted(deploy(4), noWarning),
			scenario.Accepted(scale("ops", 0)),
			scenario.Refused(deploy(4), scenario.Conflict("ops/scale")),
			scenario.Accepted(deploy(4).Forced(), scenario.Warns(`from 0 to 4, overriding what "ops" had set`)),
		)
		assert.Equal(s, []int{1, 1, 0}, []int{s.overridesCounted("overridden"), s.overridesCounted("blocked"), s.overridesCounted("unowned")})
	})
}

func TestAnOverrideIsFoundInAStructThatHasBecomeAtomic(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Deep)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 0)))

	// The maximum only shows when the change has taken effect.
	const workers = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/pool/properties/workers"
	s.changeDefinition(`[{"op":"add","path":"` + workers + `/x-kubernetes-map-type","value":"atomic"},
		{"op":"add","path":"` + workers + `/properties/count/maximum","value":5}]`)
	s.caller.Await(s, http.StatusUnprocessableEntity, s.put("ops", "9").With(dryRun))

	s.play(scenario.Refused(deploy(3), scenario.Conflict("ops/scale")))
	client, err := scaling.NewForConfig(s.env.Config)
	require.NoError(t, err)
	resource := schema.GroupVersionResource{Group: s.group, Resource: s.target.Kind.Resource}
	found, err := client.Find(t.Context(), scaling.Ref{Resource: resource, Namespace: s.namespace, Name: s.target.Name})
	require.NoError(t, err)
	ownership, err := found.Ownership(t.Context())
	require.NoError(t, err)
	require.Len(t, ownership.Owners, 1, "the library must name the owner that the conflict names")
	assert.Equal(t, "ops", ownership.Owners[0].Entry.Manager)

	s.expect(ok, s.edit("gitops", framework.MergePatch, `{"spec":{"pool":{"workers":{"count":3}}}}`))
	assert.Equal(s, []int{1, 0}, []int{s.overridesCounted("overridden"), s.overridesCounted("unowned")})
}

func TestInTheTrialEveryWayToLeaveTheCountOutIsAReset(t *testing.T) {
	t.Parallel()
	newSite(t, trial).subject(workload.Deployment).forForms(func(s *subject, f form) {
		s.expect(http.StatusCreated, s.apply("gitops", 8))
		reset := s.reported(ok, f.call(s, nil))
		assert.Equal(s, "reset", reset.outcome(s))
		assert.Empty(s, reset.warnings)
		s.expect(ok, s.apply("gitops", 8).With(force))
		assert.Zero(s, s.reported(ok, f.call(s, new(int32(1)))), "a write that states the default")
	})
}

func TestAnOperatorThatUndoesTheAutoscalerOfItsChildIsReportedSweep(t *testing.T) {
	forKinds(t, audited, framework.Sized(oneOfEach, []workload.Kind{workload.Deployment, workload.StatefulSet, workload.Plain}), func(s *subject) {
		s.autoscale(s.reference())
		s.play(scenario.Accepted(deploy(2).Via(workload.Create).With("metadata.ownerReferences", ownedBy("v1", "ConfigMap"))), scenario.Accepted(scale(autoscaler, 5)))
		assert.Equal(s, "overridden", s.reported(ok, s.update(framework.JSON, new(int32(2)))).outcome(s))
	})
}

func TestADeployThatUndoesAPatchOfTheCountIsReported(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.clientSideApply(new(int32(3)))
		s.expect(ok, s.setCount("kubectl-patch", 0))
		assert.Contains(s, s.clientSideApply(new(int32(3))), `changed the replica count from 0 to 3, overriding what "kubectl-patch" had set; to restore`)
		assert.Len(s, s.awaitEvents(), 1)
	})
}

// The server sends Events in order. Had it queued those over a namespace's limit, they would all be stored by now.
func TestAFloodOfOverridesHoldsUpNoOtherNamespaceSweep(t *testing.T) {
	t.Parallel()
	noisy, quiet := newSite(t, ours).subject(workload.Plain), newSite(t, ours).subject(workload.Plain)
	// Each workload stays within client-go's limit for one object.
	const each = 20
	workloads := framework.Sized(20, 75)
	for i := range workloads {
		s := noisy.named(noisy.target.Kind, fmt.Sprint("web-", i))
		s.expect(http.StatusCreated, s.apply("gitops", 3))
		for j := range each {
			s.expect(ok, s.setCount(fmt.Sprint("scaler-", j%2), j))
		}
	}
	quiet.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 0)), scenario.Accepted(deploy(3).Forced()))
	quiet.awaitEvents()

	events, err := noisy.kube.CoreV1().Events(noisy.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	sent := 0
	for _, event := range events.Items {
		sent += int(event.Count)
	}
	assert.Equal(t, workloads*(each-1), noisy.overridesCounted("overridden"))
	assert.Less(t, sent, workloads*(each-1))
}

func TestACountThatNobodyOwnedIsReportedWithoutAWarning(t *testing.T) {
	forKinds(t, audited, []workload.Kind{workload.Deployment, workload.Defaulted}, func(s *subject) {
		s.expect(http.StatusCreated, s.target.Apply("gitops", "image", nil))
		assert.Equal(s, report{annotation: `{"outcome":"unowned","manager":"gitops","operation":"Apply","owners":[],"from":1,"to":3}`}, s.reported(ok, s.apply("gitops", 3)))
	})
}

func TestOtherWritesAreNotReported(t *testing.T) {
	forKinds(t, audited, oneOfEach, func(s *subject) {
		s.expect(http.StatusCreated, s.apply("gitops", 3))
		assert.Zero(s, s.reported(ok, s.apply("gitops", 4)), "a deploy that changes its own count")
		assert.Zero(s, s.reported(ok, s.put("hpa", "7")), "a write to /scale")
		assert.Zero(s, s.reported(ok, s.put("ops", "0")), "a second writer of /scale")
		assert.Zero(s, s.reported(ok, s.edit("editor", framework.MergePatch, `{"spec":{"minReadySeconds":1}}`)), "another field")
		assert.Zero(s, s.reported(http.StatusUnprocessableEntity, s.edit("editor", framework.MergePatch, `{"metadata":{"labels":{"a":"not a label"}},"spec":{"replicas":2}}`)), "a refused write")

		otherField := s.edit("gitops", framework.ApplyYAML, fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"web"},"spec":{"minReadySeconds":2}}`, s.target.Kind.APIVersion(""), s.target.Kind.Kind))
		assert.Zero(s, s.reported(http.StatusConflict, otherField), "a conflict on another field")
	})
}

func TestAControllerScalesItsChildrenInSilence(t *testing.T) {
	t.Parallel()
	s := newSite(t, audited).subject(workload.ReplicaSet)
	s.expect(http.StatusCreated, s.apply("controller", 3))
	s.expect(ok, s.edit("controller", framework.MergePatch,
		`{"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web","uid":"1","controller":true}]}}`))

	s.expect(ok, s.put("ops", "0"))
	assert.Zero(t, s.reported(ok, s.setCount("controller", 3)))
	s.expect(ok, s.put("ops", "0"))
	assert.Equal(t, "overridden", s.reported(ok, s.setCount("editor", 3)).outcome(t))
}

func TestWhatAdmissionDoesToTheCountIsNotTheWriters(t *testing.T) {
	t.Parallel()
	s := newSite(t, audited).subject(workload.Deployment)
	s.holdAtSix("")
	framework.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, s.caller.Must(c, s.setCount("editor", 4).With(dryRun)), `"replicas":6`)
	})
	s.expect(ok, s.put("ops", "0"))

	assert.Zero(t, s.reported(ok, s.edit("editor", framework.MergePatch, `{}`)), "the policy sets the count")
	assert.Equal(t, []string{"ops/scale"}, s.read().Owners())
	assert.Zero(t, s.reported(ok, s.setCount("editor", 2).With(dryRun)), "the policy would put the count back")
	assert.Zero(t, s.reported(ok, s.setCount("editor", 2)), "the policy puts the count back")
}

// Of these racing writers, which make many attempts, only the first to be stored finds the count as ops left it.
func TestAnOverrideIsCountedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, ours).subject(workload.Plain)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 0)))
	assert.Equal(t, map[int]int{ok: 10}, s.together(10, func(i int) framework.Call { return s.setCount("editor", 1+i) }))
	assert.Equal(t, 1, s.overridesCounted("overridden"))
}

func TestTheNamesOfManagersStayText(t *testing.T) {
	t.Parallel()
	const scaler, editor = `a", 299 - "b\ %s`, `%d "é" <b>`
	s := newSite(t, audited).subject(workload.Plain)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale(scaler, 0)))

	story := fmt.Sprintf("%s changed the replica count from 0 to 2, overriding what %s had set", strconv.Quote(editor), strconv.Quote(scaler))
	r := s.reported(ok, s.setCount(editor, 2))
	require.Len(t, r.warnings, 1)
	assert.Contains(t, r.warnings[0], story)
	assert.Contains(t, s.awaitEvents()[0].Message, story)
	assert.Contains(t, r.annotation, `"manager":`+framework.ToJSON(editor))
}

func TestReportsFollowScaleFieldManagerWhenItIsOff(t *testing.T) {
	t.Parallel()
	s := newSite(t, gatesOff).subject(workload.Deployment)
	s.play(scenario.Accepted(deploy(3)), scenario.Accepted(scale("ops", 5), scenario.Owners("ops/scale")), scenario.Accepted(deploy(3).Forced(), noWarning))
	assert.Contains(t, s.caller.Must(t, framework.Get("/metrics")), `kubernetes_feature_enabled{name="ReplicaOverrideReports",stage="BETA"} 0`)
}
