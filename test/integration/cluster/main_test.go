// Package cluster tests what runs a cluster: "truescale up", the test environment, the simulated nodes
// and the scripts that keep the modules' pins.
package cluster

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	root     = "../../.."
	patience = 3 * time.Minute
	tick     = 100 * time.Millisecond
)

var whole = framework.Shared(testenv.Options{
	Controllers:            true,
	Nodes:                  2,
	ControllerManagerFlags: []string{"--controllers=*,-cronjob-controller"},
	FeatureGates:           map[string]bool{"WriteTurns": false},
	Flags:                  []string{"--service-cluster-ip-range=10.200.0.0/24"},
	CRDPaths:               []string{"testdata/crds"},
})

func TestMain(m *testing.M) { framework.Main(m) }

func eventually(t *testing.T, condition func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, patience, tick)
}

func program(t *testing.T, p build.Program) string {
	t.Helper()
	path, err := build.Ensure(t.Context(), p)
	require.NoError(t, err)
	return path
}

// succeed runs the command and returns all that it printed.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, out)
	return string(out)
}
