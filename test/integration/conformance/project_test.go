package conformance

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/scenario"
)

func TestRowsAreNumberedInOrderWithNoGap(t *testing.T) {
	for i, s := range scenario.All() {
		assert.Equal(t, i+1, s.Row, s.Name)
	}
}

// If the checker shared code with the server, it could share the server's mistakes.
func TestTheCheckerIsOnlyAClient(t *testing.T) {
	const module = "github.com/truescale/truescale/"
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"internal/conformance").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(output))
	assert.Contains(t, packages, "sigs.k8s.io/structured-merge-diff/v4/fieldpath")
	for _, pkg := range packages {
		foreign := strings.HasPrefix(pkg, module) && !strings.HasPrefix(pkg, module+"internal/conformance")
		assert.False(t, foreign || strings.HasPrefix(pkg, "k8s.io/kubernetes") || strings.HasPrefix(pkg, "k8s.io/apiserver"), pkg)
	}
}
