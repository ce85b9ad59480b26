package scenario

import (
	"net/http"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// faults are what stock Kubernetes gets wrong on ordinary objects.
var faults = []Scenario{
	{Row: 1, Name: "scaling takes a count that nobody owns", Stories: []Story{{
		Kinds: everyKind, Routes: updates,
		Steps: []Step{
			Accepted(deployWithoutCount(), Owners()),
			Accepted(scale("hpa", 3), Count(3), Owners("hpa/scale")),
			Refused(deploy(1), Conflict("hpa/scale")),
		},
	}}},
	{Row: 2, Name: "scaling to zero owns the count", Stories: []Story{{
		Kinds: everyKind, Routes: updates,
		Steps: []Step{
			Accepted(deploy(3), Owners("gitops")),
			Accepted(scale("ops", 0), Count(0), Owners("ops/scale")),
			Refused(deploy(3), Conflict("ops/scale")),
		},
	}}},
	{Row: 3, Name: "applying a count that nobody owns does not conflict", Stories: []Story{{
		Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(scale("ops", 2), Count(2), Owners("ops/scale")),
			Refused(deploy(1), Conflict("ops/scale")),
		},
	}}},
	{Row: 4, Name: "applying the same zero shares the count", Stories: []Story{{
		Name: "unforced", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(0)),
			Accepted(scale("ops", 0), Count(0), Owners("gitops", "ops/scale")),
		},
	}, {
		Name: "forced", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(0)),
			Accepted(scale("ops", 0).Forced(), Count(0), Owners("gitops", "ops/scale")),
		},
	}}},
	{Row: 5, Name: "a released count is kept, or returns to its default", Stories: []Story{{
		Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(scale("ops", 3).Forced(), Count(3), Owners("ops/scale")),
			Accepted(workload.Scale("ops", noCount), DefaultOrKept, Owners()),
		},
	}}},
	{Row: 6, Name: "an entry has the time of its last change", Stories: []Story{{
		Kinds: everyKind, Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(1)),
			Accepted(scale("hpa", 2).Forced(), Stamped),
			Later(Accepted(scale("hpa", 3), Stamped, OthersKept)),
		},
	}}},
	{Row: 7, Name: "apply works on a custom resource's scale", Stories: []Story{{
		Kinds: customKinds, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(3)),
			Refused(scale("ops", 5), Conflict("gitops")),
			Accepted(scale("ops", 3), Count(3), Owners("gitops", "ops/scale")),
			Accepted(scale("ops", 5).Forced(), Count(5), Owners("ops/scale")),
			Accepted(scale("ops", 6), Count(6), Owners("ops/scale")),
		},
	}}},
	{Row: 8, Name: "a patch with a wrong UID is refused on a custom resource", Stories: []Story{{
		Kinds: customKinds, Routes: append(patches, workload.Apply),
		Steps: []Step{
			Accepted(deploy(3)),
			Refused(scale("ops", 5).Forced().If(workload.WrongUID), Status(http.StatusConflict)),
		},
	}}},
	{Row: 9, Name: "an unset count reads as zero", Stories: []Story{{
		Kinds: undefaulted, Routes: routes(workload.Get),
		Steps: []Step{
			Accepted(deployWithoutCount(), DefaultCount),
			Accepted(workload.Scale("hpa", noCount), Replies(0), Unchanged),
		},
	}}},
	{Row: 10, Name: "a JSON patch can test for zero", Stories: []Story{{
		Kinds: everyKind, Routes: byJSONPatch,
		Steps: []Step{
			Accepted(deploy(0)),
			Accepted(wakeUp, Count(2), Owners("waker/scale")),
			Refused(wakeUp, Status(http.StatusUnprocessableEntity)),
		},
	}}},
	{Row: 11, Name: "a count beyond int32 is refused, not wrapped", Stories: []Story{{
		Name: "apply", Kinds: everyKind, Routes: byApply,
		Steps: badCounts("4294967299"),
	}, {
		Name: "integer", Kinds: everyKind, Routes: routes(workload.StrategicMerge),
		Steps: badCounts("4294967296"),
	}, {
		Name: "exponent", Kinds: everyKind, Routes: routes(workload.StrategicMerge),
		Steps: badCounts("1e30"),
	}}},
	{Row: 12, Name: "a malformed apply is refused by the field's name", Stories: []Story{{
		Name: "wrong type", Kinds: everyKind, Routes: byApply,
		Steps: badCounts("2.5", `"3"`, "true"),
	}, {
		Name: "wrong shape", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(2)),
			Refused(workload.Scale("ops", noCount).With("spec.replica", "3"), BadInput("replica")),
			Refused(workload.Scale("ops", noCount).With("spec", "[]"), BadInput("spec")),
		},
	}}},
}

// wakeUp scales to 2, but only from 0.
var wakeUp = workload.Scale("waker", noCount).Raw(
	`[{"op":"test","path":"/spec/replicas","value":0},{"op":"replace","path":"/spec/replicas","value":2}]`)
