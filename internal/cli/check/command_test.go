package check

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func requireExit(t *testing.T, err error, code int) {
	t.Helper()
	var coded interface{ ExitCode() int }
	require.ErrorAs(t, err, &coded)
	require.Equal(t, code, coded.ExitCode())
}

func TestBadUsageCouldNotCheck(t *testing.T) {
	// No test here may find a cluster.
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for args, want := range map[string]string{
		"":                             "no cluster to check: set KUBECONFIG",
		"--kubeconfig no-such-file":    "reading the kubeconfig: stat no-such-file",
		"--context nowhere":            "nowhere",
		"production":                   `unexpected argument "production"`,
		"--colour":                     "unknown flag: --colour",
		"--seed -1":                    `"--seed"`,
		"-o yaml":                      `no output format "yaml": use table or json`,
		"--qps -1":                     "--qps is -1",
		"--histories -1":               "--histories is -1",
		"--histories 100001":           "from 0 to 100000",
		"--kinds pod":                  `no kind "pod": use deployment, replicaset`,
		"--kinds cr-plain":             "allow that with --cluster-scoped",
		"--rows 0":                     "no row 0: use a number from 1 to 35",
		"--rows 7":                     "row 7 needs cluster-scoped objects",
		"--rows 13 --kinds replicaset": "row 13 concerns none of the kinds in --kinds: add cr-atomic",
		"--context \x1b[2J":            `\x1b[2J`,
	} {
		t.Run(args, func(t *testing.T) {
			var stdout bytes.Buffer
			cmd := NewCommand()
			cmd.SilenceErrors = true
			cmd.SetOut(&stdout)
			cmd.SetArgs(append([]string{}, strings.Fields(args)...))

			err := cmd.Execute()

			requireExit(t, err, exitCouldNotCheck)
			require.ErrorContains(t, err, want)
			assert.Empty(t, stdout.String())
		})
	}
}
