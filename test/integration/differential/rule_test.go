package differential

import (
	"net/http"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// conversionsPerWrite is how often the stock server calls the conversion webhook for a write that succeeds
// through another version than the stored one: to read the object, to store it, and for the reply.
const conversionsPerWrite = 3

// writeFollowsTheRule allows a write to /scale to differ from stock's only as the rule in docs/server.md
// demands. Its measures are the same write on the stock server's main resource, a PUT of the same
// replica count to stock's /scale, which works where other writes do not, and ownership_test.go.
func writeFollowsTheRule(c *comparison, a aspect) bool {
	if !c.writesScale() || !c.answeredRightly() {
		return false
	}
	switch a {
	case statusCode:
		return true
	case replyBody:
		switch {
		case c.refusesUID():
			// A patch words this refusal in one way, and a PUT in another.
			return c.asPut().says(wrongUID)
		case c.ours.says("failed calling webhook") && c.hasNoMeasure():
			return c.moods.Mutating == isDown || c.moods.Validating == isDown
		case c.ours.ok() && c.hasNoMeasure():
			return true
		}
		return len(c.ours.conflicts()) > 0 || same(a, c.ours, c.asPut()) || same(a, c.ours, c.main()) ||
			c.ours.code != c.stock.code && c.ours.code == c.main().code
	case warnings:
		return same(a, c.ours, c.asPut())
	case admission:
		return c.admittedRightly()
	case conversions:
		calls := c.ours.conversions
		if c.ours.searched {
			calls -= len(countSearch)
		}
		return calls <= c.asPut().conversions || !c.asPut().ok() && calls <= conversionsPerWrite
	case replyCount:
		return !c.ours.ok() || c.ours.replyCount == c.shown(c.admittedCount())
	case parentAdmission:
		return false
	}
	if !c.ours.ok() || c.dryRun {
		return !c.ours.wrote
	}
	return c.storedRightly(a)
}

// hasNoMeasure reports whether stock has no way to make the write. Its /scale cannot create the struct that
// holds the replica count, and its main resource cannot read the object. What our server stores is still judged.
func (c *comparison) hasNoMeasure() bool {
	return c.lacksPool() && !c.asPut().ok() && c.main().code == http.StatusInternalServerError
}

const wrongUID = "UID in precondition"

func (c *comparison) refusesUID() bool {
	return c.refusedCleanly(http.StatusConflict) && c.ours.says(wrongUID)
}

// answeredRightly judges our server's status code.
func (c *comparison) answeredRightly() bool {
	switch code := c.ours.code; {
	case len(c.ours.conflicts()) > 0:
		return c.target.Kind.Custom() && c.mustConflict() && c.namesOtherOwners() || slices.Equal(c.ours.conflicts(), c.main().conflicts())
	case c.ours.ok() && c.mustConflict():
		return c.main().ok()
	case code == c.stock.code || code == c.asPut().code:
		return true
	case c.ours.ok() && c.hasNoMeasure():
		return true
	default:
		// The main resource is no excuse for a server error where stock's /scale succeeds.
		return code == c.main().code && (code < http.StatusInternalServerError || !c.stock.ok())
	}
}

// admittedCount returns the replica count after mutating admission and pruning.
func (c *comparison) admittedCount() workload.Value {
	if c.countIsPruned() {
		return workload.Unset
	}
	if c.moods.Mutating == setsCount {
		return mutatedCount
	}
	return c.expectedCount()
}

func (c *comparison) admittedRightly() bool {
	if len(c.ours.conflicts()) > 0 {
		return len(c.ours.reviews) == 0
	}
	for _, seen := range c.ours.reviews {
		count := c.admittedCount()
		if seen.Webhook == mutating {
			count = c.expectedCount()
		}
		if seen.OldCount != c.shown(c.countBefore()) || seen.NewCount != c.shown(count) || seen.DryRun != c.dryRun {
			return false
		}
	}
	if c.refusesUID() {
		// The UID of a patch is known only after mutating admission.
		return !slices.ContainsFunc(c.ours.reviews, func(seen review) bool { return seen.Webhook != mutating })
	}
	return c.hasNoMeasure() || len(c.ours.reviews) == len(c.asPut().reviews) || len(c.ours.reviews) == len(c.main().reviews)
}

// storedRightly judges one aspect of the object after a write that succeeded.
func (c *comparison) storedRightly(a aspect) bool {
	after := c.ours.state
	switch a {
	case storedCount:
		return after.count == c.admittedCount()
	case otherFields:
		return c.onlyCountChanged()
	case generation:
		return (after.generation != c.before.generation) == (after.count != c.countBefore())
	case wroteToEtcd:
		// An object is also written again if its storage version or its schema has changed.
		return c.ours.wrote == (string(after.bytes) != string(c.before.bytes))
	}
	if c.target.Kind.Custom() && c.movedOnlyTheCount() {
		return true
	}
	// The main resource is no excuse for leaving the writer out.
	return same(a, c.ours, c.main()) && (!c.changesCount() || len(c.before.entries) == 0 || slices.ContainsFunc(after.entries, c.isWriters))
}

// onlyCountChanged reports whether our server left the other fields alone. Any write also stores the
// object in the present storage version and schema, so a PUT to stock's /scale is the measure of that.
// A struct that is created to hold the replica count gets its defaults, as on the main resource.
func (c *comparison) onlyCountChanged() bool {
	pool := workload.Path{"spec", "pool"}
	if c.crd.RequiresMode && c.lacksPool() && c.ours.state.count != workload.Unset {
		return lookup(c.ours.state.object, append(pool, "mode")) == `"text"`
	}
	if c.crd.RequiresMode && c.lacksPool() && c.countIsPruned() && !c.asPut().ok() {
		// Both of stock's endpoints create the struct for nothing, and only the main resource makes it valid.
		return c.ours.state.rest == c.before.rest || c.ours.state.rest == strings.Replace(c.main().state.rest, `,"pool":{"mode":"text"}`, "", 1)
	}
	return c.ours.state.rest == c.before.rest || same(otherFields, c.ours, c.asPut())
}
