package ownership

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// serverSideApply predicts a server-side apply by the deployer, or by a new field manager if there is none.
func (f *forecast) serverSideApply() {
	deploy := "a server-side apply"
	if !f.deployer.guessed {
		deploy = fmt.Sprintf("an apply by %q", f.deployer.manager)
	}
	others := slices.DeleteFunc(slices.Clone(f.Owners), func(o replicacount.Owner) bool { return f.deployer.wrote(o.Entry) })
	if f.omitted && len(nullIn(f.Manifest.Object, f.Path)) == len(f.Path) {
		f.predictNullCount(deploy, others)
		return
	}
	if !f.omitted && f.next != f.Replicas {
		f.predictChange(deploy, others)
	}

	// An apply removes a field that it leaves out only if no other field manager owns it.
	lasting := func(o replicacount.Owner) bool { return !f.deployer.takesOver(o.Entry) }
	if len(f.Owners) == 0 || slices.ContainsFunc(others, lasting) {
		return
	}
	if empty := f.structLeftEmpty(); empty != nil {
		f.predict(Rejected, "the manifest has no count and leaves %s empty, so %s would turn it into null and fail with 422, "+
			"unless the CRD has a default or allows null there; deleting %[1]s too would reset the count of %[3]d", dotted(empty), deploy, f.Replicas).Handover = true
	} else if len(others) > 0 && f.next == scaling.Unknown {
		f.predict(Reset, "Flux takes over the fields of %s, so a sync of a manifest with no count would reset the count of %d",
			quote(managersOf(others)), f.Replicas).Handover = true
	} else {
		f.predictReset(deploy)
	}
}

// predictChange is for an apply that sets another count, or may. others are the owners but the deployer.
func (f *forecast) predictChange(deploy string, others []replicacount.Owner) {
	known := f.next != scaling.Unknown
	if known {
		deploy += fmt.Sprintf(" that changes the count from %d to %d", f.Replicas, f.next)
	} else {
		deploy += fmt.Sprintf(" that sets a count other than %d", f.Replicas)
	}
	managers := managersOf(others)
	// Between a handover and the deploy that drops the count, both share it. That is as it should be.
	midHandover := !f.Protected && f.deployer.owns(f.Ownership) && !slices.ContainsFunc(managers, func(m string) bool { return m != HandoverManager })
	contested := len(others) > 0 && (known || (!f.deployer.guessed && !midHandover))
	forcer := cmp.Or(alwaysForces[f.deployer.manager], "it")

	switch {
	case len(f.Owners) == 0:
		f.predict(Overwrite, "nobody owns the count, so %s would overwrite it without a conflict", deploy)
	case contested && f.deployer.forces:
		p := f.predict(Overwrite, "%s would take it from %s and overwrite it, because %s forces conflicts", deploy, f.describe(others), forcer)
		p.Release, p.KeepOut = managers, !f.RemovesAutoscaler
	case contested:
		p := f.predict(Conflict, "%s would conflict with %s", deploy, f.describe(others))
		p.Release, p.KeepOut = managers, f.staysAutoscaled()
	case known && f.staysAutoscaled():
		f.predict(Overwrite, "%s would overwrite the count that the autoscaler has accepted", deploy)
	}
}

// describe lists owners in a sentence. It names the route of a claim that has the deployer's own name.
func (f *forecast) describe(owners []replicacount.Owner) string {
	var names []string
	for _, o := range owners {
		name := strconv.Quote(o.Entry.Manager)
		switch {
		case o.Entry.Manager != f.deployer.manager:
		case o.Entry.Subresource != "":
			name = fmt.Sprintf("the write of %s to /%s", name, o.Entry.Subresource)
		default:
			name = fmt.Sprintf("the update of %s to the main resource", name)
		}
		names = append(names, name)
	}
	return strings.Join(distinct(names), " and ")
}

// predictNullCount is for a manifest that has "replicas:" with no value. That is no omission: the apply
// changes the count to null.
func (f *forecast) predictNullCount(deploy string, others []replicacount.Owner) {
	outcome, effect := Reset, fmt.Sprintf("reset the count of %d", f.Replicas)
	if len(others) > 0 && !f.deployer.forces {
		outcome, effect = Conflict, "conflict with "+f.describe(others)
	} else if !isBuiltIn(f.Object) {
		outcome, effect = Rejected, "fail with 422, unless the CRD has a default or allows null there"
	}
	f.predict(outcome, "the manifest has %s with no value, so %s would %s; delete that line", dotted(f.Path), deploy, effect).Handover = len(others) == 0
}

// structLeftEmpty returns the path of a struct around the count that the manifest has with no fields, as
// in "workers: {}", and that has none left once the apply has removed the deployer's. The server then
// stores null in its place, which is not valid in a custom resource. The result is nil if there is none.
func (f *forecast) structLeftEmpty() []string {
	if !f.omitted || isBuiltIn(f.Object) {
		return nil
	}
	for n := len(f.Unit) - 1; n > 0; n-- {
		path := f.Unit[:n]
		if value, found, _ := unstructured.NestedFieldNoCopy(f.Manifest.Object, path...); found {
			if fields, _ := value.(map[string]any); len(fields) == 0 && f.onlyDeployerHasFieldsIn(path) {
				return path
			}
			break
		}
	}
	return nil
}

// onlyDeployerHasFieldsIn reports whether the deployer owns every field of the live struct at path, and
// no other field manager owns any.
func (f *forecast) onlyDeployerHasFieldsIn(path []string) bool {
	remaining, _, _ := unstructured.NestedMap(f.Object.Object, path...)
	for _, entry := range f.Object.GetManagedFields() {
		owned, err := managed.Fields(entry)
		if err != nil {
			return false
		}
		for _, element := range managed.Path(path) {
			owned = owned.WithPrefix(element)
		}
		if !f.deployer.wrote(entry) && !f.deployer.takesOver(entry) && !owned.Empty() {
			return false
		}
		for field := range owned.All() {
			if name := field[0].FieldName; name != nil {
				delete(remaining, *name)
			}
		}
	}
	return len(remaining) == 0
}
