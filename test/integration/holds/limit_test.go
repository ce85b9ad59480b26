package holds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestSlowANamespaceTakesAThousandHoldsAndNoMore(t *testing.T) {
	framework.SlowOnly(t)
	s := managedScene(t)
	// On a small machine this takes longer than a scene may.
	s.Ctx = t.Context()
	s.Apply(manifest(deployment, "web", 3))
	s.Apply(manifest(deployment, "extra", 3))
	for n := 1; n < ledger.MaxEntries; n++ {
		name := fmt.Sprintf("%063d", n)
		s.Apply(holdOn(deployment, name, 0).With(name, "spec", "workload", "name").With(strings.Repeat("x", 512), "spec", "reason"))
	}
	for n := 99; n < ledger.MaxEntries; n += 100 {
		s.awaitReady(fmt.Sprintf("%063d", n), "True", "WorkloadMissing")
	}
	s.hold(deployment, "web", 0)
	s.Await("every hold to be in force", func() bool { return s.replicas("holds").Code == 0 })

	s.deploy(deployment, 5)
	assert.Equal(t, 0, s.count(deployment, "web"))
	require.ErrorContains(t, s.scale(deployment, "web", 2), "the replica count is held at 0")
	_, err := s.holds.Hold(s.Ctx, s.find(deployment, "extra"), hold.Options{})
	require.ErrorContains(t, err, "1000 workloads are held in this namespace, which is the limit")
	_, err = s.holds.Hold(s.Ctx, s.find(deployment, "web"), hold.Options{Reason: "a second hold takes no room"})
	require.NoError(t, err)
}
