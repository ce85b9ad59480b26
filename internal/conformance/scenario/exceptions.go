package scenario

import (
	"fmt"
	"net/http"

	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/internal/conformance/workload"
)

// exceptions are the seven ways in which /scale differs from the main resource
// on purpose.
var exceptions = []Scenario{
	{Row: 23, Name: "a writer through scale is a manager of its own", Stories: []Story{{
		Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("gitops", 5).Forced(), Owners("gitops/scale"), Recorded),
			Refused(deploy(3), Conflict("gitops/scale")),
		},
	}}},
	{Row: 24, Name: "only the count changes", Stories: []Story{{
		Name: "last-applied and metadata", Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(workload.ClientSideApply(workload.Replicas(3))),
			Accepted(scale("kubectl", 5).Forced().
				With("metadata.labels."+workload.KeyPrefix+"stray", `"yes"`).
				With("metadata.annotations."+workload.KeyPrefix+"stray", `"yes"`),
				Count(5), OnlyTheCount, Recorded, Generations(1)),
		},
	}, {
		Name: "status", Kinds: customKinds, Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("ops", 5).Forced().With("status.replicas", "9"), Count(5), Holds("status", workload.Unset), Recorded),
		},
	}, {
		Name: "atomic siblings", Kinds: kinds(workload.Atomic), Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("ops", 5).Forced(), Count(5), OnlyTheCount, Recorded),
		},
	}, {
		Name: "siblings on release", Kinds: kinds(workload.Atomic, workload.Required), Routes: byApply,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("ops", 5).Forced()),
			Accepted(workload.Scale("ops", noCount), DefaultOrKept, Owners(), OnlyTheCount),
		},
	}, {
		Name: "the count of another version", Kinds: kinds(workload.Renamed), Routes: byApply,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(scale("ops", 1).Through("v1"), OwnersOf("spec.replicas", "ops/scale")),
			Accepted(scale("ops", 3).Through("v2"), Count(3), Owners("ops/scale"), OnlyTheCount, OwnersOf("spec.replicas")),
		},
	}}},
	{Row: 25, Name: "a count left out means zero, a release, or no change", Stories: []Story{{
		Name: "left out of a PUT", Kinds: everyKind, Routes: byPut,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(workload.Scale("ops", noCount).With("spec", "{}"), Count(0), Owners("ops/scale")),
			Accepted(untyped(scale("hpa", 2)), Count(2), Owners("hpa/scale")),
		},
	}, {
		Name: "left out of a PUT while unset", Kinds: undefaulted, Routes: byPut,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(workload.Scale("ops", noCount), Count(0), Owners("ops/scale")),
		},
	}, {
		Name: "null or removed", Kinds: everyKind, Routes: patches,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(workload.Scale("ops", workload.Null), Count(0), Owners("ops/scale")),
		},
	}, {
		Name: "left out of an apply", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("ops", 3), Owners("gitops", "ops/scale")),
			Accepted(workload.Scale("ops", noCount).With("spec", "{}"), Count(3), Owners("gitops")),
		},
	}, {
		Name: "not mentioned", Kinds: everyKind, Routes: patches,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(workload.Scale("ops", noCount), Unchanged),
			Accepted(deploy(3)),
			Accepted(workload.Scale("ops", noCount), Replies(3), Unchanged),
		},
	}}},
	{Row: 26, Name: "a write needs no resourceVersion, and a wrong UID is a conflict", Stories: []Story{{
		Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("ops", 4).Forced(), Count(4)),
			Refused(scale("ops", 5).If(workload.WrongUID), Status(http.StatusConflict)),
			Accepted(scale("ops", 5).If(workload.CurrentUID), Count(5)),
		},
	}}},
	{Row: 27, Name: "admission sees a Scale", Stories: []Story{{
		Kinds: everyKind, Routes: everyRoute, Policy: sandbox.Validating,
		Steps: []Step{
			Accepted(deploy(3)),
			Refused(scale("ops", sandbox.PolicyTrigger).Forced(),
				BadInput(fmt.Sprint("saw autoscaling/v1 Scale go from 3 to ", sandbox.PolicyTrigger))),
		},
	}}},
	{Row: 28, Name: "bad input is a 4xx by every route", Stories: []Story{{
		Name: "count", Kinds: everyKind, Routes: everyRoute,
		Steps: badCounts("-1", "2147483648", "-2147483649", "2.5", `"3"`, "[3]"),
	}, {
		Name: "body", Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(2)),
			Refused(workload.Scale("ops", noCount).With("spec", `"three"`), BadInput("spec")),
			Refused(workload.Scale("ops", noCount).Raw(`{"spec":`), BadInput("")),
		},
	}}},
	{Row: 29, Name: "other managers' entries are never wiped", Stories: []Story{{
		Name: "ordinary write", Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(workload.Label("editor")),
			Later(Accepted(scale("hpa", 3).Forced(), Count(3), OthersKept)),
		},
	}, {
		Name: "a Scale that clears managedFields", Kinds: everyKind, Routes: updates,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(scale("hpa", 3).With("metadata.managedFields", "[{}]"), Count(3), Owners("hpa/scale"), OthersKept),
		},
	}}},
}
