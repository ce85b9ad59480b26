package differential

import (
	"net/http"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// difference is an intended difference from the stock server.
type difference struct {
	gate gate
	// name says where the servers differ. Users learn of it in the table of docs/server.md.
	name string
	// explains reports whether this is why the two servers differ in the aspect. It also checks that
	// what our server did is what that table promises.
	explains func(*comparison, aspect) bool
}

var differences = []difference{
	{daemonSetScale, "`daemonsets/scale`", daemonSetHasScale},
	{scaleParentAdmission, "Validating admission of a write to `/scale`", parentIsAdmitted},
	{keepAutoscaledReplicas, "A write that leaves the replica count out", countIsKept},
	{replicaOverrideReports, "A write that overrides a replica count", overrideIsWarnedOf},
	{scaleFieldManager, "An apply that resets the replica count", resetIsWarnedOf},
	{scaleFieldManager, "A custom resource with no replica count", unsetCountIsShown},
	{scaleFieldManager, "A custom resource whose stored replica count is beyond int32", hugeCountIsCapped},
	{scaleFieldManager, "A custom resource whose stored replica count is no number", storedTextIsNamed},
	{scaleFieldManager, "A replica count that is no int32", oddCountIsRefused},
	{scaleFieldManager, "A PUT to a custom resource's `/scale` that cannot be decoded", undecodablePutSaysWhy},
	{scaleFieldManager, "A CRD whose schema lacks the replica count", prunedCountChangesNothing},
	{scaleFieldManager, "The managedFields entry of a write to `/scale`", scaleEntryHasTime},
	{scaleFieldManager, "A conflict on `/scale`", conflictIsWordedAsOnMain},
	{scaleFieldManager, "Writes to `/scale`", writeFollowsTheRule},
}

func (a aspect) in(aspects ...aspect) bool { return slices.Contains(aspects, a) }

// refusedCleanly reports whether our server answered with the code, and stored nothing.
func (c *comparison) refusedCleanly(code int) bool { return c.ours.code == code && !c.ours.wrote }

func daemonSetHasScale(c *comparison, a aspect) bool {
	if c.target.Kind.Name != daemonSet.Name || !c.isToScale() || !a.in(statusCode, replyBody) {
		return false
	}
	if c.writesScale() {
		return c.refusedCleanly(http.StatusMethodNotAllowed)
	}
	// No controller runs here, so the DaemonSet has no status.
	return c.refusedCleanly(http.StatusServiceUnavailable) || c.before.object == nil && c.refusedCleanly(http.StatusNotFound)
}

func parentIsAdmitted(c *comparison, a aspect) bool {
	if !c.writesScale() || len(c.ours.parentReviews) != 1 || c.ours.parentReviews[0].Webhook != validating {
		return false
	}
	if c.moods.Validating == refusesMainResource {
		return c.refusedCleanly(http.StatusForbidden) && c.ours.says(string(refusesMainResource))
	}
	return a == parentAdmission && c.ours.parentReviews[0].DryRun == c.dryRun
}

// warnsOnceMore reports whether our server sent stock's warnings, and one more that has the text.
func (c *comparison) warnsOnceMore(text string) bool {
	others := slices.DeleteFunc(slices.Clone(c.ours.warnings), func(warning string) bool { return strings.Contains(warning, text) })
	return len(others) == len(c.ours.warnings)-1 && slices.Equal(others, c.stock.warnings)
}

func resetIsWarnedOf(c *comparison, a aspect) bool {
	return a == warnings && c.givesUpCount() && c.ours.ok() && c.warnsOnceMore("this apply resets")
}

func overrideIsWarnedOf(c *comparison, a aspect) bool {
	return a == warnings && !c.isToScale() && c.isScaled() && c.ours.ok() && (c.dryRun || c.ours.state.count != c.before.count) &&
		c.warnsOnceMore("overriding what")
}

func unsetCountIsShown(c *comparison, a aspect) bool {
	return c.before.object != nil && c.countBefore() == workload.Unset && c.showsCount(a)
}

func hugeCountIsCapped(c *comparison, a aspect) bool {
	return c.countBefore() == beyondInt32 && c.showsCount(a)
}

// showsCount reports whether our /scale showed the right number for the stored replica count, to a
// client that read it or to admission.
func (c *comparison) showsCount(a aspect) bool {
	shown := c.shown(c.countBefore())
	if c.writesScale() {
		return a == admission && slices.EqualFunc(c.stock.reviews, c.ours.reviews, func(stock, ours review) bool {
			stock.OldCount = shown
			return stock == ours
		})
	}
	return c.isToScale() && c.ours.replyCount == shown && (a == replyCount || !c.stock.ok() && a.in(statusCode, replyBody))
}

func storedTextIsNamed(c *comparison, a aspect) bool {
	return a == replyBody && c.stock.says("accessor error") && c.refusedCleanly(c.stock.code) && c.ours.says("not an integer")
}

func oddCountIsRefused(c *comparison, _ aspect) bool {
	return c.writesScale() && slices.Contains(oddCounts[1:], c.count) && c.ours.says("replicas") &&
		(c.refusedCleanly(http.StatusBadRequest) || c.refusedCleanly(http.StatusUnprocessableEntity))
}

func undecodablePutSaysWhy(c *comparison, a aspect) bool {
	return a == replyBody && c.stock.says(framework.StockCannotDecode) && c.refusedCleanly(c.stock.code)
}

func prunedCountChangesNothing(c *comparison, a aspect) bool {
	if !c.writesScale() || !c.countIsPruned() {
		return false
	}
	if c.isApply() && !c.givesUpCount() {
		return c.refusedCleanly(http.StatusBadRequest) && c.ours.says("does not declare")
	}
	return a == warnings && c.warnsOnceMore("unknown field")
}

func scaleEntryHasTime(c *comparison, a aspect) bool {
	mainTime := func(e entry) string {
		if e.subresource == workload.ScaleSubresource {
			return ""
		}
		return e.time
	}
	return c.writesScale() && a == times && describeEntries(c.ours.state.entries, mainTime) == describeEntries(c.stock.state.entries, mainTime)
}

func conflictIsWordedAsOnMain(c *comparison, a aspect) bool {
	return c.writesScale() && a == replyBody && len(c.stock.conflicts()) > 0 && slices.Equal(c.ours.conflicts(), c.main().conflicts())
}
