package history

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// length is the number of random writes that follow the creation of the object.
const length = 7

// There are only a few field managers and replica counts, so that conflicts, shared ownership and writes
// that change nothing are all common.
var (
	managers = []string{"gitops", "hpa", "ops"}
	counts   = []workload.Value{"0", "1", "2", "3"}
)

// History is a sequence of writes to one object. The first write creates the object.
type History struct {
	Kind   workload.Kind
	Writes []workload.Write
}

// Kinds returns the kinds that histories are made for.
func Kinds() []workload.Kind {
	return append(workload.Common(), workload.Atomic, workload.Versioned, workload.Renamed, workload.Nullable, workload.Required)
}

// Generate returns a history that depends on nothing but its arguments.
func Generate(seed uint64, index int, kind workload.Kind) History {
	g := generator{Rand: rand.New(rand.NewPCG(seed, uint64(index))), kind: kind}
	writes := []workload.Write{g.creation()}
	if g.percent(5) {
		for i := range workload.MaxUpdaters - 1 {
			writes = append(writes, workload.Label(fmt.Sprint("editor-", i)))
		}
	}
	for range length - 1 {
		if g.percent(60) {
			writes = append(writes, g.scaleWrite())
		} else {
			writes = append(writes, g.mainWrite())
		}
	}
	return History{Kind: kind, Writes: append(writes, g.scaleWrite())}
}

type generator struct {
	*rand.Rand
	kind workload.Kind
}

func (g generator) percent(p int) bool { return g.IntN(100) < p }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// count returns a replica count or, with the given chance in percent, one of the alternatives.
func (g generator) count(chance int, alternatives ...workload.Value) workload.Value {
	if g.percent(chance) {
		return pick(g, alternatives...)
	}
	return pick(g, counts...)
}

// version picks one of the kind's versions. It returns "" if the kind has only one.
func (g generator) version(needScale bool) string {
	if len(g.kind.Versions) == 1 {
		return ""
	}
	usable := slices.DeleteFunc(slices.Clone(g.kind.Versions), func(v workload.Version) bool { return needScale && v.NoScale })
	return pick(g, usable...).Name
}

// update picks a type of request other than apply. Occasionally it picks one that the kind does not
// support.
func (g generator) update() workload.Route {
	for {
		if route := pick(g, workload.Updates()...); g.kind.Serves(route) || g.percent(10) {
			return route
		}
	}
}

func (g generator) manifest() workload.Write {
	return workload.Manifest(pick(g, managers...), g.count(40, workload.Unset)).Through(g.version(false))
}

func (g generator) creation() workload.Write {
	write := g.manifest()
	// A user's schema may refuse any other count.
	if g.kind.Sample != nil {
		write.Count = g.kind.Sample.Count
	}
	switch {
	case g.kind.Name == workload.Nullable.Name && g.percent(40):
		write.Count = workload.Unset
		return write.Via(workload.Create).With("spec.scaling", workload.Null)
	case g.percent(10):
		return workload.ClientSideApply(write.Count)
	case g.percent(20):
		return write.Via(workload.Create)
	}
	return write
}

func (g generator) scaleWrite() workload.Write {
	write := workload.Scale(pick(g, managers...), workload.Unset).Through(g.version(true))
	switch {
	case g.percent(55):
		write.Route, write.Count = g.update(), g.count(20, workload.Unset, workload.Null)
	case !releaseHasTwin(g.kind):
		write.Route, write.Count = workload.Apply, pick(g, counts...)
	default:
		write.Route, write.Count = workload.Apply, g.count(25, workload.Unset)
	}
	if write.Route == workload.Apply && g.kind.Name == workload.Renamed.Name {
		// Each field manager keeps to one version here. If it changed versions, the main resource would
		// remove the field that it applied before, whereas /scale changes only the replica count, so the
		// twins would differ on purpose.
		write.Version = g.kind.Versions[slices.Index(managers, write.Manager)%len(g.kind.Versions)].Name
	}
	write.Force = write.Route == workload.Apply && g.percent(40)
	write.DryRun = g.percent(10)

	// A write has at most one mistake, because the server does not promise which of two it reports.
	switch roll := g.IntN(100); {
	case roll < 3:
		write.Count = workload.Replicas(-1)
	case roll < 6:
		write.Precondition, write.Force = workload.WrongUID, write.Route == workload.Apply
	case roll < 25:
		write.Precondition = pick(g, workload.StaleVersion, workload.CurrentVersion, workload.CurrentUID)
	}
	return write
}

// releaseHasTwin reports whether an apply to /scale that leaves out the replica count has an equivalent
// on the main resource. It has none if the count is in an atomic struct, or next to a defaulted field
// that nobody owns. There the main resource would remove the other fields with the count, which /scale
// never does. A user's kind may have such a field, unless the count is next to fields of the manifest.
func releaseHasTwin(kind workload.Kind) bool {
	if kind.Sample != nil && (len(kind.CountPath()) > 2 || len(kind.Spec("")) == 0) {
		return false
	}
	return !kind.Atomic && kind.Name != workload.Required.Name
}

// mainWrite returns a write to the main resource, which is the same for both twins.
func (g generator) mainWrite() workload.Write {
	manager := pick(g, managers...)
	switch roll := g.IntN(100); {
	case roll < 50:
		write := g.manifest().Tagged(pick(g, "1", "1", "2"))
		write.Force = g.percent(35)
		return write
	case roll < 70:
		return workload.Write{Manager: manager, Route: g.update(), Count: g.count(25, workload.Null), Version: g.version(false)}
	case roll < 80:
		return workload.Label(manager)
	case roll < 93:
		return g.edit(manager)
	}
	return workload.ClearManagedFields()
}

// edit returns a write to another field. It picks one in the same struct as the replica count, if the
// schema has one.
func (g generator) edit(manager string) workload.Write {
	if g.kind.Custom() {
		holder, schema := g.kind.CountPath().Parent(), *g.kind.Schema
		for _, key := range holder[1:] {
			schema = schema.Properties[key]
		}
		for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
			if schema.Properties[key].Type == "string" {
				return workload.Edit(manager, strings.Join(holder, ".")+"."+key, pick[workload.Value](g, `"a"`, `"b"`))
			}
		}
	}
	return workload.Edit(manager, "spec.minReadySeconds", pick[workload.Value](g, "1", "2"))
}
