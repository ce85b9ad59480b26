package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/history"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// Every write here but the dry run raises metadata.generation, so the test notices if a script leaves
// one out.
var everyCommand = []workload.Write{
	workload.Manifest("gitops", "1").Via(workload.Create),
	workload.Manifest("gitops", "2").Tagged("it's").Forced(),
	{Manager: "editor", Route: workload.Put, Count: "3"},
	workload.Scale("hpa", "4").Via(workload.Put).If(workload.CurrentVersion),
	workload.Scale("hpa", "5").Via(workload.JSONPatch).If(workload.CurrentUID),
	workload.Scale("hpa", "9").Via(workload.MergePatch).Dry(),
	workload.Scale("ops", "6").Via(workload.Apply).Forced().If(workload.CurrentVersion),
}

func TestPrintedCommandsRepeatTheWrites(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	object, err := openSandbox(t, env.Config).NewObject(t.Context(), workload.Deep)
	require.NoError(t, err)
	var script workload.Script
	for _, write := range everyCommand {
		outcome, err := object.Do(t.Context(), write)
		require.NoError(t, err)
		require.True(t, outcome.Answer.OK(), outcome.Answer)
		script.Repeat(outcome, "example")
	}

	runScript(t, env, script.Lines())

	want, got := object.State(), readRepeated(t, env, workload.Deep, "example")
	assert.Equal(t, want.Count(), got.Count())
	assert.Equal(t, want.Rest(), got.Rest())
	assert.Equal(t, want.Owners(), got.Owners())
	assert.Equal(t, want.Object().GetGeneration(), got.Object().GetGeneration())
}

func TestSlowPrintedCommandsShowTheDifference(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	env := gateOff.Get(t)
	h := history.History{Kind: workload.Deployment, Writes: []workload.Write{
		workload.Manifest("gitops", "3"),
		workload.Scale("ops", "0").Via(workload.StrategicMerge),
	}}
	var difference *history.Difference
	require.ErrorAs(t, h.Play(t.Context(), openSandbox(t, env.Config)), &difference)

	runScript(t, env, difference.Commands)

	assert.Empty(t, readRepeated(t, env, h.Kind, "via-scale").Owners())
	assert.Equal(t, []string{"ops.scale"}, readRepeated(t, env, h.Kind, "via-main").Owners())
}

func runScript(t *testing.T, env *testenv.Environment, lines []string) {
	t.Helper()
	kubectl := env.Kubectl(t.Context())
	require.NoError(t, kubectl.Err)
	script := strings.Join(lines, "\n")
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = append(kubectl.Environ(), "PATH="+filepath.Dir(kubectl.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	t.Logf("%s\n%s", script, output)
	require.NoError(t, err)
}

func readRepeated(t *testing.T, env *testenv.Environment, kind workload.Kind, name string) workload.State {
	t.Helper()
	client, err := workload.NewClient(env.Config)
	require.NoError(t, err)
	state, err := client.Object(workload.Ref{Kind: kind.InGroup(workload.ScriptGroup), Namespace: workload.ScriptNamespace, Name: name}).Read(t.Context())
	require.NoError(t, err)
	require.True(t, state.Exists())
	return state
}
