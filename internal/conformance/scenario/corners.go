package scenario

import (
	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/internal/conformance/workload"
)

// corners are what stock Kubernetes gets wrong on unusual schemas and objects.
var corners = []Scenario{
	{Row: 13, Name: "scaling inside an atomic struct owns the struct", Stories: []Story{{
		Kinds: kinds(workload.Atomic), Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3), Owners("gitops")),
			Accepted(scale("hpa", 5).Forced(), Count(5), Owners("hpa/scale")),
			Refused(deploy(3), Conflict("hpa/scale")),
		},
	}}},
	{Row: 14, Name: "ownership holds against a version without scale", Stories: []Story{{
		Kinds: kinds(workload.Versioned), Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3).Through("v1")),
			Accepted(scale("hpa", 5).Through("v2").Forced(), Count(5), Owners("hpa/scale")),
			Refused(deploy(3).Through("v1"), Conflict("hpa/scale")),
		},
	}}},
	{Row: 15, Name: "a PUT without apiVersion and kind owns the count", Stories: []Story{{
		Kinds: customKinds, Routes: byPut,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(untyped(scale("hpa", 5)), Count(5), Owners("hpa/scale")),
			Refused(deploy(3), Conflict("hpa/scale")),
		},
	}}},
	{Row: 16, Name: "versions that scale different fields keep their owners apart", Stories: []Story{{
		Kinds: kinds(workload.Renamed), Routes: everyRoute,
		Steps: []Step{
			Accepted(deploy(3).Through("v1")),
			Accepted(scale("hpa", 5).Through("v2"),
				Holds("spec.size", "5"), OwnersOf("spec.size", "hpa/scale"),
				Holds("spec.replicas", "3"), OwnersOf("spec.replicas", "gitops")),
		},
	}}},
	{Row: 17, Name: "a first apply leaves the other fields to before-first-apply", Stories: []Story{{
		Name: "same count", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(workload.ClearManagedFields(), Untracked),
			Accepted(scale("ops", 3)),
			Refused(deployWithoutCount().Tagged("2"), Conflict(workload.BeforeFirstApply), Owners(workload.BeforeFirstApply, "ops/scale")),
		},
	}, {
		Name: "new count", Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(workload.ClearManagedFields(), Untracked),
			Refused(scale("ops", 5), Conflict(workload.BeforeFirstApply)),
			Accepted(scale("ops", 5).Forced(), Count(5), Owners("ops/scale")),
			Refused(deployWithoutCount().Tagged("2"), Conflict(workload.BeforeFirstApply)),
		},
	}}},
	{Row: 18, Name: "an eleventh updater merges the oldest entries", Stories: []Story{{
		Kinds: everyKind, Routes: updates,
		Steps: append(crowd(), Later(Accepted(scale("hpa", 3), Count(3), Owners("hpa/scale"), Capped))),
	}}},
	{Row: 19, Name: "the struct around the count may be null or absent", Stories: []Story{{
		Name: "null", Kinds: kinds(workload.Nullable), Routes: everyRoute,
		Steps: []Step{
			Accepted(deployWithoutCount().Via(workload.Create).With("spec.scaling", workload.Null), Holds("spec.scaling", workload.Null)),
			Accepted(scale("hpa", 3).Forced(), Count(3), Owners("hpa/scale")),
		},
	}, {
		Name: "absent", Kinds: kinds(workload.Required), Routes: everyRoute,
		Steps: []Step{
			Accepted(deployWithoutCount(), Holds("spec.scaling", workload.Unset)),
			Accepted(scale("hpa", 3), Count(3), Owners("hpa/scale"), Holds("spec.scaling.mode", `"safe"`)),
		},
	}}},
	{Row: 20, Name: "a count that the schema prunes changes nothing, with a warning", Stories: []Story{{
		Kinds: kinds(workload.Pruned), Routes: updates,
		Steps: []Step{
			Accepted(deployWithoutCount()),
			Accepted(scale("hpa", 3), Unchanged, Warns("spec.replicas")),
		},
	}}},
	{Row: 21, Name: "a mutating policy can patch a custom resource's scale", Stories: []Story{{
		Kinds: kinds(workload.Mutated), Routes: everyRoute, Policy: sandbox.Mutating,
		Steps: []Step{
			Accepted(deploy(3)),
			Accepted(scale("hpa", sandbox.PolicyTrigger).Forced(),
				Replies(sandbox.PolicyCap), Count(sandbox.PolicyCap), Owners("hpa/scale")),
		},
	}}},
	{Row: 22, Name: "kubectl takes the count over from client-side apply", Stories: []Story{{
		Kinds: everyKind, Routes: byApply,
		Steps: []Step{
			Accepted(workload.ClientSideApply(workload.Replicas(3))),
			Refused(scale("ops", 5), Conflict("kubectl-client-side-apply")),
			Accepted(scale("kubectl", 5), Count(5), Owners("kubectl/scale"), OnlyTheCount),
		},
	}}},
}
