package plugin

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestSet(t *testing.T) {
	sh := newShell(t)
	sh.Start(fixture.Deployment.Manifest("web", 1).WithPodAnnotation(testenv.TerminationDelayAnnotation, "500ms"))
	sh.Apply(fixture.Gadget.Manifest("unset", fixture.NoCount))
	sh.Grant("scaler", fixture.Right{Verbs: "get,patch", Resource: "deployments/scale"})

	sh.replicas("set deploy/web 2 --dry-run=client")
	sh.replicas("set deploy/web 2 --dry-run=server --wait -o yaml")
	sh.replicas("set deploy/web 1")
	sh.replicasWaiting("set deploy/web 2 --wait --current-replicas 1 --field-manager ops")
	assert.Equal(t, []string{"ops"}, sh.owners("deploy/web"))
	sh.replicasWaiting("set deploy/web 1 --wait --as scaler")
	sh.replicasWaiting("set deploy/web 1 --for available --as scaler")
	sh.replicasWaiting("set deploy web 0 --wait -o json")
	assert.Empty(t, sh.UnfinishedPods())
	sh.replicas("set gadgets --all 2")
	sh.replicas("set gadget/unset gadget/absent 3")
	sh.golden("set")
}

// Our server's scale subresource shows the status's count for an unset one, and a stock server's shows none.
func TestSetAnUnsetCount(t *testing.T) {
	sh, kind := newShell(t), fixture.Gadget
	for _, name := range []string{"idle", "running", "scripted"} {
		sh.Apply(kind.Manifest(name, fixture.NoCount))
	}
	sh.Report(kind, "running", `{"replicas":2}`)
	sh.replicas("set gadget/idle 0 --dry-run=client")
	sh.replicas("set gadget/idle 0")
	sh.replicas("set gadget/idle 0")
	sh.replicas("set gadget/running 2")
	sh.replicas("set gadget/scripted 0 -o yaml")
	assert.Equal(t, 0, sh.Get(kind, "idle").Count())
	assert.Equal(t, 2, sh.Get(kind, "running").Count())
	sh.golden("set-unset")
}

func TestSetUnderAQuota(t *testing.T) {
	sh := newShell(t)
	sh.LimitPods(1)
	sh.Start(fixture.Deployment.Manifest("web", 1))
	sh.replicasWaiting("set deploy/web 2 --fail-on-blocker -o yaml")
	sh.replicasWaiting("set deploy/web 2 --wait --timeout 5s")
	sh.golden("set-quota")
}

// during runs the plugin, and calls act at its first line of progress.
func (sh *shell) during(line string, act func(plugin *os.Process)) {
	sh.T.Helper()
	cmd := sh.command("replicas " + line)
	var stdout strings.Builder
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	require.NoError(sh.T, err)
	require.NoError(sh.T, cmd.Start())
	stderr := bufio.NewReader(pipe)
	first, err := stderr.ReadString('\n')
	require.NoError(sh.T, err)
	act(cmd.Process)
	rest, err := io.ReadAll(stderr)
	require.NoError(sh.T, err)
	_ = cmd.Wait() // The exit code goes into the transcript.
	sh.note(line, framework.Exit{Stdout: stdout.String(), Stderr: first + string(rest), Code: cmd.ProcessState.ExitCode()})
}

// The test plays the widget's controller, so even the lines of progress are certain.
func TestOutcomesOfAWait(t *testing.T) {
	sh := newShell(t)
	kind := fixture.Widget
	sh.Apply(kind.Manifest("cache", 1))
	sh.Report(kind, "cache", `{"size":1,"readyReplicas":1}`)
	sh.during("set wg/cache 2 --for available", func(*os.Process) { sh.Report(kind, "cache", `{"size":2,"readyReplicas":2}`) })
	sh.during("set wg/cache 3 --wait", func(*os.Process) { sh.ScaleAs(kind, "cache", "rival", 5) })
	sh.during("set wg/cache 3 --wait", func(p *os.Process) { require.NoError(t, p.Signal(os.Interrupt)) })

	sh.Report(kind, "cache", `{"conditions":[{"type":"ReplicaFailure","status":"True","message":"\u001b[2Jfull\r\n%s\u009b\u202e"}]}`)
	sh.replicas("set wg/cache 4 --fail-on-blocker -o json")
	sh.during("set wg/cache 4 --wait", func(*os.Process) { sh.Delete(kind, "cache") })

	sh.Apply(fixture.Gadget.Manifest("mute", 1))
	sh.replicas("set gadget/mute 0 --timeout 4s")
	sh.golden("set-outcomes")
}

func TestShift(t *testing.T) {
	sh := newShell(t)
	kind := fixture.ReplicationController
	sh.Apply(kind.Manifest("green", 0))
	sh.Start(kind.Manifest("blue", 2))
	sh.replicas("shift rc/blue rc/green --max-surge 1 --max-unavailable 0 --dry-run=server")
	sh.replicas("shift rc/blue rc/green --strategy recreate --replicas 1 --dry-run=client -o yaml")
	assert.Empty(t, sh.Get(kind, "green").GetAnnotations())

	sh.LimitPods(2)
	sh.Await("the quota to count the pods", func() bool {
		return sh.must("get quota team-a -o jsonpath={.status.used.pods}").Stdout == "2"
	})
	sh.replicasWaiting("shift rc/blue rc/green --max-surge 1 --max-unavailable 0 --fail-on-blocker")
	sh.Delete(fixture.Quota, "team-a")
	sh.replicasWaiting("shift rc/blue rc/green --max-surge 1 --max-unavailable 0")
	sh.replicasWaiting("shift rc/green rc/blue --strategy recreate")
	assert.Len(t, sh.UnfinishedPods(), 2)
	sh.golden("shift")
}

func TestAWaitSaysWhatItCannotRelyOn(t *testing.T) {
	sh, kind := newShell(t), fixture.Kind{APIVersion: "shapes.example.com/v1", Name: "Rollout", CountPath: []string{"spec", "replicas"}}
	sh.Apply(kind.Manifest("web", 1))
	sh.Report(kind, "web", `{"HPAReplicas":1,"replicas":1,"availableReplicas":1,"observedGeneration":"5d4f8c7b9"}`)
	stderr := sh.must("replicas set rollout/web 1 --for counted").Stderr
	assert.Equal(t, 1, strings.Count(stderr, "Warning: rollout.shapes.example.com/web: status.observedGeneration is not"), stderr)
}

func TestSetWithoutTheRightToListPods(t *testing.T) {
	sh := newShell(t)
	sh.Start(fixture.Deployment.Manifest("web", 1))
	sh.Grant("dev", fixture.Right{Verbs: "get", Resource: "deployments"}, fixture.Right{Verbs: "get", Resource: "deployments/scale"})
	const set = "replicas set deploy/web 1 --as dev "
	refused := sh.try(set + "--for available")
	assert.Equal(t, 8, refused.Code)
	assert.Contains(t, refused.Stderr, "--trust-status")
	for _, flags := range []string{"--wait", "--for available --trust-status"} {
		assert.Contains(t, sh.must(set+flags).Stderr, "the wait may end too soon")
	}
}
