package differential

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// This file says when and how our server may keep a replica count that a write leaves out. It shares no code
// with the server's rule.

// countIsKept allows the differences of a write whose count has stayed.
func countIsKept(c *comparison, a aspect) bool {
	if !c.mayKeepCount() {
		return false
	}
	switch a {
	case admission:
		// Admission sees the kept count, also if it then changes the count or refuses the request.
		return len(c.ours.reviews) > 0 && c.ours.reviews[0].NewCount == c.ours.reviews[0].OldCount
	case conversions:
		// The FieldManager runs once more.
		return !c.isToScale() && c.ours.conversions <= 2*c.stock.conversions+conversionsPerWrite
	}
	if a == replyBody && c.ours.code == http.StatusConflict {
		return c.dropsOnlyScalersConflicts()
	}
	if !c.ours.ok() || !c.keptWithAWarning() {
		return false
	}
	switch a {
	case otherFields:
		// The struct around the count stays too.
		return c.crd.Pool && c.ours.state.count != workload.Unset && lookup(c.stock.state.object, c.target.Kind.CountPath()) != c.ours.state.count
	case owners, times:
		return !c.isToScale() && c.ownersStayed()
	case statusCode:
		// Without the count, the object may not have been valid.
		return !c.isToScale() && c.stock.code == http.StatusUnprocessableEntity || c.dropsOnlyScalersConflicts()
	}
	return a.in(warnings, storedCount, replyCount, replyBody, generation, wroteToEtcd)
}

// dropsOnlyScalersConflicts reports whether our conflicts are stock's, but for those with a scaler on the atomic struct
// around the count. A write that removes that struct takes nothing from the scaler if the count stays.
func (c *comparison) dropsOnlyScalersConflicts() bool {
	if !c.crd.Atomic || c.isToScale() || c.stock.code != http.StatusConflict {
		return false
	}
	others := slices.DeleteFunc(c.stock.conflicts(), func(conflict string) bool {
		return strings.HasSuffix(conflict, ": .spec.pool") &&
			slices.ContainsFunc(scaleManagers, func(manager string) bool { return strings.Contains(conflict, strconv.Quote(manager)) })
	})
	return len(others) < len(c.stock.conflicts()) && slices.Equal(others, c.ours.conflicts())
}

// mayKeepCount reports whether the write leaves out a count that it could thereby lose.
func (c *comparison) mayKeepCount() bool {
	before, err := strconv.Atoi(string(c.countBefore()))
	hasDefault := !c.target.Kind.Custom() || c.crd.Count == "default 1"
	return err == nil && c.leavesCountOut() && (hasDefault && before > 1 || c.isScaled() || c.autoscaled && !c.crd.ClusterScoped)
}

func (c *comparison) leavesCountOut() bool {
	return c.givesUpCount() || !c.isToScale() && slices.ContainsFunc(c.fields, func(f workload.Field) bool {
		return f.Value == workload.Null && strings.HasPrefix(c.target.Kind.CountPath().String(), f.Path.String())
	})
}

// isScaled reports whether the count has an owner that wrote through /scale, or owns nothing else of the spec.
func (c *comparison) isScaled() bool {
	return slices.ContainsFunc(c.before.entries, func(e entry) bool {
		inSpec := func(field string) bool { return strings.HasPrefix(field, ".spec") }
		return c.ownsCount(e) && (e.subresource == workload.ScaleSubresource || !slices.ContainsFunc(c.besidesCount(e), inSpec))
	})
}

// keptWithAWarning reports whether the count is as it was, and the writer was told so. A webhook has the last word.
func (c *comparison) keptWithAWarning() bool {
	if c.moods.Mutating == setsCount && (c.dryRun || c.ours.state.count == mutatedCount) {
		return true
	}
	before := c.countBefore()
	stays := c.ours.state.count == before || c.ours.state.count == c.before.count
	return stays && c.warnsOnceMore("stays at "+string(c.shown(before)))
}

// ownersStayed reports whether no field manager has gained the count, and none but an applier has lost it. In an
// atomic struct, a write of the fields beside the count moves all but the claims of scalers.
func (c *comparison) ownersStayed() bool {
	ownsIn := func(entries []entry, e entry) bool {
		return slices.ContainsFunc(entries, func(other entry) bool { return other.name() == e.name() && c.ownsCount(other) })
	}
	return !slices.ContainsFunc(slices.Concat(c.before.entries, c.ours.state.entries), func(e entry) bool {
		mayMove := c.isApply() && c.isWriters(e) || c.crd.Atomic && e.subresource != workload.ScaleSubresource
		return !mayMove && ownsIn(c.before.entries, e) != ownsIn(c.ours.state.entries, e)
	})
}
