// Package controllers tests the server together with the stock kube-controller-manager: disruption
// budgets over DaemonSet pods, and the HorizontalPodAutoscaler as the owner of a count.
package controllers

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// cluster has no nodes of its own: each test adds those that it needs.
var cluster = framework.Shared(testenv.Options{
	Controllers:            true,
	ControllerManagerFlags: []string{"--horizontal-pod-autoscaler-sync-period=1s"},
	CRDPaths:               []string{"testdata"},
})

func TestMain(m *testing.M) { framework.Main(m) }

const (
	// patience is far less than the disruption controller's resync period of 12 hours or more, so a
	// budget that only a resync would mend fails its test.
	patience = 2 * time.Minute
	tick     = 100 * time.Millisecond
)

func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, tick)
}
