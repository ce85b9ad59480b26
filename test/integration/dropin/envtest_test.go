package dropin

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestSlowEnvtestSuiteRunsUnmodified(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	var assets string
	for _, program := range []programs.Program{programs.Etcd, programs.Kubectl, programs.APIServer} {
		assets = filepath.Dir(framework.Program(t, program))
	}
	// The suite is a module of its own. The go command completes its requirements in a copy.
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, os.DirFS("testdata/operator")))
	cmd := exec.CommandContext(t.Context(), "go", "-C", module, "test", "-mod=mod", "-count=1", "-vet=off", "-v", ".")
	// The other variables would make envtest use another cluster or other binaries.
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "USE_EXISTING_CLUSTER=") || strings.HasPrefix(variable, "TEST_ASSET_")
	}), "KUBEBUILDER_ASSETS="+assets)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), ourVersionSuffix, "the suite logs which server it ran against")
}
