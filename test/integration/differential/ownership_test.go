package differential

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// This file says what a write to /scale must do to managedFields, for the objects on which the main
// resource is no guide. That fails to record a writer if it cannot convert another entry or if the object
// no longer fits its schema, and it gives the writer the defaults of the request's version.

// beforeFirstApply is the field manager that the first apply makes the owner of the existing fields.
const beforeFirstApply = "before-first-apply"

// countIsPruned reports whether the CRD's schema has no place for the replica count.
func (c *comparison) countIsPruned() bool { return c.target.Kind.Custom() && c.crd.Count == absent }

// countBefore returns the replica count that a client would have read before the request.
func (c *comparison) countBefore() workload.Value {
	switch {
	case c.before.count == workload.Unset && c.crd.Count == "default 1" && !c.lacksPool():
		return "1"
	case c.countIsPruned():
		return workload.Unset
	}
	return c.before.count
}

// shown returns the number that /scale shows for a replica count.
func (c *comparison) shown(count workload.Value) workload.Value {
	if count == beyondInt32 {
		return workload.Replicas(math.MaxInt32)
	}
	return cmp.Or(count, lookup(c.before.object, workload.Path{"status", "replicas"}), "0")
}

// writtenCount returns the replica count that the request states, if any.
func (c *comparison) writtenCount() workload.Value {
	if c.mediaType == framework.JSON && c.count == workload.Unset {
		return "0"
	}
	return c.count
}

func (c *comparison) changesCount() bool {
	return !c.countIsPruned() && c.writtenCount() != workload.Unset && c.writtenCount() != c.countBefore()
}

// countPathOf returns the path of the replica count in the entry's version. Nothing tells the path of a
// version that has been removed, so it is taken to be the request's.
func (c *comparison) countPathOf(e entry) workload.Path {
	if !slices.ContainsFunc(c.crd.Versions, func(v version) bool { return v.Name == e.version() }) {
		return c.target.Kind.CountPath()
	}
	return c.crd.countPath(e.version())
}

// lacksPool reports whether the struct that holds the replica count is absent or null.
func (c *comparison) lacksPool() bool {
	return c.crd.Pool && !strings.HasPrefix(string(lookup(c.before.object, workload.Path{"spec", "pool"})), "{")
}

// ownsCount reports whether the entry owns the replica count, or the atomic struct that holds it.
func (c *comparison) ownsCount(e entry) bool {
	path := c.countPathOf(e)
	return slices.Contains(e.fields, path.String()) || c.crd.Atomic && slices.ContainsFunc(e.fields, func(field string) bool {
		return strings.HasPrefix(field, path.Parent().String())
	})
}

// besidesCount returns the entry's fields without the replica count and the structs around it.
func (c *comparison) besidesCount(e entry) []string {
	path := c.countPathOf(e).String()
	return slices.DeleteFunc(slices.Clone(e.fields), func(field string) bool {
		return strings.HasPrefix(path, field) || c.crd.Atomic && strings.HasPrefix(field, ".spec.pool")
	})
}

// isWriters reports whether the request's write is recorded in this entry.
func (c *comparison) isWriters(e entry) bool {
	if c.isApply() {
		return e.manager == c.manager && e.operation == "Apply"
	}
	return e.manager == c.manager && e.operation == "Update" && e.version() == c.target.Kind.Versions[0].Name
}

// otherOwners returns the entries, except the writer's, that owned the replica count before the request.
func (c *comparison) otherOwners() []entry {
	return slices.DeleteFunc(slices.Clone(c.before.entries), func(e entry) bool { return c.isWriters(e) || !c.ownsCount(e) })
}

// mustConflict reports whether the request is an apply that needs force and lacks it.
func (c *comparison) mustConflict() bool {
	return c.isApply() && !c.force && c.changesCount() && (len(c.otherOwners()) > 0 || len(c.before.entries) == 0 && c.countBefore() != workload.Unset)
}

// namesOtherOwners reports whether our server refused the request with one conflict for each other owner.
func (c *comparison) namesOtherOwners() bool {
	conflicts := c.ours.conflicts()
	if len(c.before.entries) == 0 {
		return len(conflicts) == 1 && strings.Contains(conflicts[0], beforeFirstApply)
	}
	return len(conflicts) > 0 && len(conflicts) == len(c.otherOwners()) && !slices.ContainsFunc(c.otherOwners(), func(e entry) bool {
		return !strings.Contains(strings.Join(conflicts, " "), `"`+e.manager+`"`)
	})
}

// movedOnlyTheCount reports whether our server gave the replica count to the writer, took it from the
// other owners if it changed, and left everything else in their entries as it was.
func (c *comparison) movedOnlyTheCount() bool {
	after := c.ours.state.entries
	if len(c.before.entries) == 0 {
		// Where the main resource cannot start to track the object, an apply must still record its writer.
		return c.isApply() && !c.main().ok() && c.givesUpCount() != slices.ContainsFunc(after, c.isWriters) &&
			!slices.ContainsFunc(after, func(e entry) bool { return !c.isWriters(e) && e.manager != beforeFirstApply })
	}
	for i, old := range c.before.entries {
		// Stock's /scale can leave two entries of one name, of which a FieldManager keeps the last.
		if c.wasMerged(old) || slices.ContainsFunc(c.before.entries[i+1:], func(e entry) bool { return e.name() == old.name() }) {
			continue
		}
		now := entry{apiVersion: old.apiVersion, time: old.time}
		if i := slices.IndexFunc(after, func(e entry) bool { return e.name() == old.name() }); i >= 0 {
			now = after[i]
		}
		kept := slices.Equal(c.besidesCount(now), c.besidesCount(old)) && now.time == old.time
		if !c.isWriters(old) && (!kept || c.ownsCount(now) != (c.ownsCount(old) && !c.changesCount())) {
			return false
		}
	}
	isNew := func(e entry) bool {
		return !c.isWriters(e) && e.manager != workload.AncientChanges && !slices.ContainsFunc(c.before.entries, func(old entry) bool { return old.name() == e.name() })
	}
	writerOwns := func(e entry) bool { return c.isWriters(e) && c.ownsCount(e) }
	shouldOwn := c.changesCount() || c.isApply() && !c.givesUpCount() || !c.isApply() && slices.ContainsFunc(c.before.entries, writerOwns)
	return !slices.ContainsFunc(after, isNew) && slices.ContainsFunc(after, writerOwns) == shouldOwn
}

// wasMerged reports whether the entry's fields are now in ancient-changes, into which the server merges
// the oldest entries when there are too many.
func (c *comparison) wasMerged(old entry) bool {
	return old.operation == "Update" && slices.ContainsFunc(c.ours.state.entries, func(e entry) bool {
		return e.manager == workload.AncientChanges && e.apiVersion == old.apiVersion && sets.New(e.fields...).HasAll(c.besidesCount(old)...)
	})
}

// expectedCount returns the replica count that the request asks for. An apply that leaves the count out
// resets it only if the writer was its last owner, and the server does not keep it.
func (c *comparison) expectedCount() workload.Value {
	wasLastOwner := len(c.otherOwners()) == 0 && slices.ContainsFunc(c.before.entries, c.ownsCount)
	switch {
	case c.writtenCount() != workload.Unset:
		return c.writtenCount()
	case !c.givesUpCount() || !wasLastOwner || c.gates.has(keepAutoscaledReplicas):
		return c.countBefore()
	case !c.target.Kind.Custom() || c.crd.Count == "default 1" && !c.poolGoesWithTheCount():
		return "1"
	}
	return workload.Unset
}

// poolGoesWithTheCount reports whether giving up the replica count removes the struct around it too, so
// that the count gets no default.
func (c *comparison) poolGoesWithTheCount() bool {
	isInPool := func(field string) bool { return strings.HasPrefix(field, ".spec.pool") }
	return c.crd.Pool && !slices.ContainsFunc(c.before.entries, func(e entry) bool { return !c.isWriters(e) && slices.ContainsFunc(e.fields, isInPool) })
}
