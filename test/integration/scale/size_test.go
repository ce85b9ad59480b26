package scale

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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

func TestSlowEntriesStayOnAnObjectAtTheSizeLimit(t *testing.T) {
	framework.SlowOnly(t)
	forKinds(t, ours, oneOfEach, func(s *subject) {
		s.caller.FillToSizeLimit(s, s.target)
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
		reply := s.caller.Reply(s, s.target.Scale(manager, framework.ApplyYAML, "7").With("force=true"))
		assert.Contains(s, reply.Body, "too large")
		assert.Equal(s, workload.Replicas(6), s.read().Count())
	})
}
