package conformance

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// kindsForEveryRow returns flags that select a few kinds, with which every row of rowsToCheck has a case.
func kindsForEveryRow() string {
	return "--cluster-scoped --kinds deployment,cr-plain,cr-mutated" + framework.Sized("", ",cr-atomic,cr-versioned,cr-renamed,cr-nullable,cr-pruned")
}

// rowsToCheck returns the scenarios to select, and their numbers. A short run takes one for a built-in kind,
// one for a custom kind, and those that need an admission policy.
func rowsToCheck(scenarios []scenario.Scenario) (selected []scenario.Scenario, rows []string) {
	for _, s := range scenarios {
		if framework.Slow() || slices.Contains([]int{1, 7, 21, 27}, s.Row) {
			selected, rows = append(selected, s), append(rows, fmt.Sprint(s.Row))
		}
	}
	return selected, rows
}

func TestCheckPassesOnOurServerSweep(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	_, rows := rowsToCheck(scenario.All())
	run := check(t, env.Kubeconfig, kindsForEveryRow()+" --histories 2 --seed 7 -o json --rows "+strings.Join(rows, ","))
	require.Equal(t, 0, run.Code, run.Stderr)

	report := reportOf(t, run)
	assert.Equal(t, conformance.Passed, report.Result)
	require.Len(t, report.Scenarios, len(rows))
	for _, row := range report.Scenarios {
		assert.Equal(t, conformance.Passed, row.Result, "row %d", row.Row)
	}
	assert.Equal(t, conformance.HistoriesReport{Seed: 7, Tally: conformance.Tally{Result: conformance.Passed, Passed: 2}}, report.Histories)
	assert.Contains(t, run.Stderr, "histories: 2 of 2\n")
	assert.Empty(t, belongings(t, env, report.Namespace))
}

func TestSlowCheckFailsOnStockAndNamesTheRows(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	env := framework.Start(t, testenv.Options{Stock: true})
	faults, rows := rowsToCheck(scenario.StockFaults())
	run := check(t, env.Kubeconfig, kindsForEveryRow()+" --histories 2 --seed 7 --rows "+strings.Join(rows, ","))

	require.Equal(t, 1, run.Code, run.Stderr)
	assert.Contains(t, run.Stderr, "/scale guarantees fail: rows "+strings.Join(rows, ", ")+" and 2 of 2 histories\n")
	for _, s := range faults {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%d +failed +0/\d+ +%s$`, s.Row, regexp.QuoteMeta(s.Name)), run.Stdout)
	}
	assert.Contains(t, run.Stdout, "the owner of the count is nobody, want hpa/scale")
	assert.Contains(t, run.Stdout, "To repeat it, on kubectl's current context:\n    kubectl create namespace")
}

// The user's only cluster-wide write permissions are on namespaces, so an attempt to create any other
// cluster-scoped object would show as a skipped check.
func TestCheckMakesClusterScopedObjectsOnlyOnRequest(t *testing.T) {
	t.Parallel()
	kubeconfig := userWith(t, ours.Get(t), handleNamespaces, listAll, getAccounts, write("deployments", "deployments/scale"))
	run := check(t, kubeconfig, "--kinds deployment --histories 1")

	require.Equal(t, 0, run.Code, run.Stderr)
	assert.Regexp(t, `(?m)^1 +passed +4/4 `, run.Stdout)
	assert.Regexp(t, `(?m)^27 +skipped +- `, run.Stdout)
	assert.Contains(t, run.Stdout, "5 more cases need --cluster-scoped")
}

func TestCheckCleansUpOnCtrlC(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	cmd := checkCommand(t, env.Kubeconfig, "--cluster-scoped --kinds deployment,cr-global --rows 27 --histories 1000 -o json")
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	var namespace string
	for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.HasPrefix(lines.Text(), "histories:"); {
		if _, name, found := strings.Cut(lines.Text(), " in namespace "); found {
			namespace = name
		}
	}
	require.Subset(t, belongings(t, env, namespace),
		[]string{"namespaces", "customresourcedefinitions", "validatingadmissionpolicies", "validatingadmissionpolicybindings"})
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(stderr)
	require.NoError(t, err)
	_ = cmd.Wait() // The outcome is in ProcessState.
	run := framework.Exit{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: string(rest)}

	assert.Equal(t, 2, run.Code, run.Stderr)
	report := reportOf(t, run)
	assert.Equal(t, conformance.Skipped, report.Result)
	assert.Equal(t, []string{"interrupted"}, report.Errors)
	assert.Positive(t, report.Histories.Skipped)
	assert.Empty(t, belongings(t, env, namespace))
}

func TestCheckUsesTheNamedContext(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	kubeconfig := editedKubeconfig(t, ours.Get(t), func(config *clientcmdapi.Config) {
		config.Contexts["up"] = config.Contexts[config.CurrentContext]
		config.Clusters["down"] = &clientcmdapi.Cluster{Server: gone.URL}
		config.Contexts["down"] = &clientcmdapi.Context{Cluster: "down"}
		config.CurrentContext = "down"
	})

	run := check(t, kubeconfig, "")
	assert.Equal(t, 2, run.Code)
	assert.Empty(t, run.Stdout)
	assert.Regexp(t, `^error: could not check `+regexp.QuoteMeta(gone.URL)+`: .*connection refused\n$`, run.Stderr)

	run = check(t, kubeconfig, "--context up --rows 3 --kinds statefulset --histories 0")
	assert.Equal(t, 0, run.Code, run.Stderr)

	run = check(t, kubeconfig, "--context up --no-such-flag")
	assert.Equal(t, 2, run.Code, run.Stderr)
}
