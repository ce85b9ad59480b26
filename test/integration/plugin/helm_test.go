package plugin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// Helm 3 owns the replica count of each Deployment that it creates, and none that has been scaled since. So
// the workloads here differ only in their releases.
func TestHelm3(t *testing.T) {
	sh, kind := newStockShell(t), fixture.Deployment
	sh.helmInstall("helm", idle("fresh", fixture.NoCount))
	sh.helmInstall("helm", idle("no-count", fixture.NoCount))
	sh.recordRelease(2, "failed", idle("no-count", 3))
	sh.helmInstall("helm", idle("counted", 3))
	sh.helmInstall("helm", idle("blank", 0).With(nil, "spec", "replicas"))
	sh.helmInstall(fluxHelm, idle("upgraded", fixture.NoCount))
	sh.recordRelease(10, "deployed", idle("upgraded", 3))
	sh.recordRelease(9, "deployed", idle("upgraded", 2))
	sh.Apply(autoscaler(kind, "fresh", 1))
	for _, name := range []string{"no-count", "counted", "blank", "upgraded"} {
		sh.Apply(autoscaler(kind, name, 1))
		sh.ScaleAs(kind, name, hpaManager, 5)
	}
	sh.helmInstall("helm", fixture.Widget.Manifest("custom", 3))
	sh.ScaleAs(fixture.Widget, "custom", "ops", 5)
	sh.replicas("owners deploy,wg")

	sh.save("dropped.yaml", idle("no-count", fixture.NoCount), idle("counted", fixture.NoCount))
	sh.replicas("owners -f dropped.yaml -o name")
	sh.replicas("handover deploy/fresh deploy/no-count")
	assert.Equal(t, []string{hpaManager}, sh.owners("deploy/no-count"))
	sh.replicas("handover deploy/counted deploy/blank deploy/upgraded")

	// Without the release, the plugin claims only what the workload shows.
	sh.helmInstall("helm", idle("untouched", 3))
	sh.Grant("dev", fixture.Right{Verbs: "get,patch", Resource: "deployments"}, fixture.Right{Verbs: "list", Resource: "horizontalpodautoscalers"})
	sh.replicas("owners deploy/no-count -o name --as dev")
	sh.replicas("owners -f dropped.yaml -o name --as dev")
	sh.replicas("handover deploy/no-count deploy/untouched --as dev")
	sh.Patch(fixture.Kind{APIVersion: "v1", Name: "Secret"}, "sh.helm.release.v1.fresh.v1", "test", `{"stringData":{"release":"damaged by hand!"}}`)
	sh.replicas("handover deploy/fresh")
	sh.golden("helm")
}

// Real Helm installs a chart with 6 replicas, and upgrades it to one without a count. The check and the handover
// must say what that upgrade then does.
func TestSlowRealHelm(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		binary func(testing.TB) string
		// program is the name under which Helm runs, and so its field manager.
		program string
		// flags are those of an upgrade in between.
		flags      []string
		clientSide bool
	}{
		"Helm 3 in another program": {framework.Helm3, "terraform-provider-helm", nil, true},
		"Helm 4 turned client-side": {framework.Helm4, "helm", []string{"--server-side=false"}, true},
		"Helm 4 in another program": {framework.Helm4, "terraform-provider-helm", nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, sh *shell) {
				program := filepath.Join(sh.dir, tc.program)
				require.NoError(t, os.Symlink(tc.binary(t), program))
				require.NoError(t, os.MkdirAll(filepath.Join(sh.dir, "chart", "templates"), 0o700))
				sh.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
				upgrade := func(replicas int, flags ...string) {
					sh.save("chart/templates/web.yaml", idle("web", replicas))
					cmd := exec.CommandContext(sh.Ctx, program, append([]string{"upgrade", "--install", "web", "chart", "-n", sh.Namespace, "--disable-openapi-validation"}, flags...)...)
					cmd.Dir, cmd.Env = sh.dir, []string{"KUBECONFIG=" + sh.Env.Kubeconfig, "HOME=" + sh.dir}
					framework.Succeed(t, cmd)
				}
				upgrade(6)
				upgrade(6, tc.flags...)

				handover, check, count := 0, passes, 6
				if sh.IsStock && tc.clientSide {
					handover, check, count = 1, stops, 1
				}
				assert.Equal(t, handover, sh.try("replicas handover deploy/web").Code)
				sh.check(check, "", idle("web", fixture.NoCount))
				upgrade(fixture.NoCount)
				assert.Equal(t, count, sh.Get(fixture.Deployment, "web").Count())
			})
		})
	}
}

// At the default count no dry run shows whether the server would keep another.
func TestHandoverOfAHelmChartAtTheDefaultCount(t *testing.T) {
	onBoth(t, func(t *testing.T, sh *shell) {
		sh.helmInstall("helm", idle("web", 1))
		refused := sh.try("replicas handover deploy/web")
		assert.Equal(t, 1, refused.Code)
		assert.Equal(t, !sh.IsStock, strings.Contains(refused.Stderr, "by default this server keeps the count"), refused.Stderr)
	})
}
