package scale

import (
	"errors"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// entriesStay wants managedFields as they were, and not empty.
func entriesStay(o workload.Outcome) error {
	if len(o.After.Entries()) == 0 || !slices.EqualFunc(o.Before.Entries(), o.After.Entries(), workload.Entry.Equal) {
		return errors.New("managedFields changed, want them as they were")
	}
	return nil
}

func TestEntriesStayOnAnObjectAtTheSizeLimit(t *testing.T) {
	forKinds(t, ours, oneOfEach, func(s *subject) {
		// The search leaves the object less than one step below etcd's limit of 1.5 MiB: room for a
		// longer generation, and none for an entry.
		const limit, step, steps = 3 << 19, 64, 64
		pad := func(n int) bool {
			reply := s.send(s.target.Apply("gitops", strings.Repeat("x", limit-n*step), new(int32(3))))
			return reply.Code < 300
		}
		fits := sort.Search(steps, pad)
		require.True(s, fits > 0 && fits < steps && pad(fits+1), "the limit is not where it was expected")
		s.read()

		manager := strings.Repeat("m", 128)
		labels := map[string]string{"group": s.target.Kind.Group, "cause": "too_large"}
		s.play(
			scenario.Accepted(scale(manager, 4), scenario.Count(4), entriesStay),
			scenario.Accepted(scale(manager, 5).Via(workload.MergePatch), scenario.Count(5), entriesStay),
			scenario.Accepted(scale(manager, 6).Via(workload.JSONPatch), scenario.Count(6), entriesStay),
		)
		assert.Equal(s, 3, s.metric("apiserver_scale_tracking_failures_total", labels))

		// As on the main resource, an apply is stored with its owner or not at all.
		reply := s.send(s.target.Scale(manager, framework.ApplyYAML, "7").With("force=true"))
		assert.Contains(s, reply.Body, "too large")
		assert.Equal(s, workload.Replicas(6), s.read().Count())
	})
}
