package conformance

import (
	"errors"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/history"
	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// scaleEntryTime matches the time in the entry of a writer through /scale.
const scaleEntryTime = `"time":"[^"]*",("fieldsType":"FieldsV1","fieldsV1":\{"f:spec":\{"f:replicas":\{\}\}\},"subresource":"scale")`

// Each of the faults breaks one guarantee. The histories must report it under the given aspect, and
// shrink it to at most the given number of writes. The scenario in the given row must fail too.
var faults = []struct {
	name   string
	tamper framework.Interceptor
	aspect history.Aspect
	writes int
	row    int
}{
	{"force is ignored", editQuery(func(q url.Values) { q.Del("force") }), history.Status, 3, 30},
	{"a conflict blames the wrong manager", editReplies(writesScale, `with \\"\w+`, `with \"nobody`), history.Conflicts, 3, 33},
	{"a dry run is stored", editQuery(func(q url.Values) { q.Del("dryRun") }), history.Count, 2, 31},
	{"the answer has the wrong count", editReplies(writesScale, `"spec":\{"replicas":`, `${0}1`), history.Count, 2, 34},
	{"another field changes", patchParent(`{"spec":{"minReadySeconds":9}}`), history.OtherFields, 2, 24},
	{"generation rises too far", patchParent(`{"spec":{"minReadySeconds":9}}`, `{"spec":{"minReadySeconds":null}}`), history.Generation, 2, 34},
	{"the wrong manager owns the count", editQuery(func(q url.Values) { q.Set("fieldManager", "nobody") }), history.Owners, 2, 1},
	{"an entry has no time", editReplies(reads, scaleEntryTime, `$1`), history.Timestamps, 2, 6},
	{"an entry has an old time", editReplies(reads, scaleEntryTime, `"time":"2001-01-01T00:00:00Z",$1`), history.Timestamps, 2, 6},
	{"resourceVersion moves for nothing", patchParent(`{"metadata":{"labels":{"blip":""}}}`, `{"metadata":{"labels":{"blip":null}}}`), history.ResourceVersion, 3, 34},
	{"an entry cannot be decoded", editReplies(reads, `"f:replicas"(:\{\}\}\},"subresource")`, `"k:{"$1`), history.Decoding, 2, 1},
}

func TestTheCheckerCatchesSweep(t *testing.T) {
	t.Parallel()
	for _, fault := range framework.Sized(faults[2:4], faults) {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			box := openSandbox(t, framework.Intercept(ours.Get(t).Config, fault.tamper))

			found := firstDifference(t, box)
			require.Equal(t, fault.aspect, found.Aspect(), found)
			shrunk := history.Shrink(found, func(h history.History) error { return h.Play(t.Context(), box) })
			assert.Equal(t, fault.aspect, shrunk.Aspect(), shrunk)
			assert.LessOrEqual(t, len(shrunk.History.Writes), fault.writes, shrunk)

			assert.True(t, rowFails(t, box, fault.row), "row %d passes", fault.row)
		})
	}
}

func firstDifference(t *testing.T, box *sandbox.Sandbox) *history.Difference {
	t.Helper()
	const seed, attempts = 1, 50
	for i := range attempts {
		err := history.Generate(seed, i, workload.ReplicaSet).Play(t.Context(), box)
		if difference, ok := errors.AsType[*history.Difference](err); ok {
			return difference
		}
		require.NoError(t, err)
	}
	require.FailNow(t, "the fault went unnoticed", "in %d histories", attempts)
	return nil
}

func rowFails(t *testing.T, box *sandbox.Sandbox, row int) bool {
	t.Helper()
	return slices.ContainsFunc(scenario.All()[row-1].Cases(), func(c scenario.Case) bool {
		if c.Kind.Name != workload.ReplicaSet.Name {
			return false
		}
		_, failed := errors.AsType[*scenario.Failure](c.Run(t.Context(), box))
		return failed
	})
}
