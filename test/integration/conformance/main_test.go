package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	ours = framework.Shared(testenv.Options{})
	// noFastPath tracks every write with the field manager of the whole object.
	noFastPath = framework.Shared(testenv.Options{FeatureGates: map[string]bool{"ScaleFastPath": false}})
	// gateOff has the stock server's faults. Only slow tests start it.
	gateOff = framework.Shared(testenv.Options{FeatureGates: map[string]bool{"ScaleFieldManager": false}})
)

func TestMain(m *testing.M) { framework.Main(m) }

// withAndWithoutFastPath runs test on a server with the feature gate ScaleFastPath on, and on one with it
// off. The two runs get different numbers, with which a short run can pick different cases for each.
func withAndWithoutFastPath(t *testing.T, test func(t *testing.T, box *sandbox.Sandbox, run int)) {
	t.Parallel()
	for run, server := range []*framework.Lazy{ours, noFastPath} {
		t.Run(fmt.Sprintf("ScaleFastPath=%t", server == ours), func(t *testing.T) {
			t.Parallel()
			test(t, openSandbox(t, server.Get(t).Config), run)
		})
	}
}

// openSandbox returns a sandbox that may create cluster-scoped objects.
func openSandbox(t *testing.T, config *rest.Config) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.Open(t.Context(), config, sandbox.Options{ClusterScoped: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close(t.Context())) })
	return box
}
