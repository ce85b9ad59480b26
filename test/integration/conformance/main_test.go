package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	ours    = framework.Shared(testenv.Options{})
	gateOff = framework.Shared(testenv.Options{FeatureGates: map[string]bool{"ScaleFieldManager": false}})
)

func TestMain(m *testing.M) { framework.Main(m) }

// openSandbox returns a sandbox that may make cluster-scoped objects.
func openSandbox(t *testing.T, config *rest.Config) *sandbox.Sandbox {
	t.Helper()
	box, err := sandbox.Open(t.Context(), config, sandbox.Options{ClusterScoped: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close(t.Context())) })
	return box
}
