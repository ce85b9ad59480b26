package framework

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/testenv/unstable/controlplane"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// Program returns the absolute path of one of the project's programs. It builds the program first,
// unless TRUESCALE_BIN_DIR names a folder of ready ones.
func Program(t testing.TB, p programs.Program) string {
	t.Helper()
	path, err := findProgram(t.Context(), p)
	require.NoError(t, err)
	return path
}

func findProgram(ctx context.Context, p programs.Program) (string, error) {
	dir := os.Getenv(programs.BinDirVariable)
	if dir == "" {
		return programs.Ensure(ctx, p)
	}
	return controlplane.Executable(p.In(dir))
}
