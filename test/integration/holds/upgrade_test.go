package holds

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// installOldRelease leaves a cluster as truescale 0.2.0 would, with a hold at 0 on a workload of each kind.
func (s *site) installOldRelease() {
	require.NoError(s.t, s.InstallCRDs(s.t.Context(), workload.Plain.Definition(), workload.Global.Definition()))
	apply := exec.CommandContext(s.t.Context(), framework.Program(s.t, programs.Kubectl),
		"apply", "--server-side", "--field-manager=truescale-holds", "-f", "testdata/install-0.2.0.yaml")
	apply.Env = []string{"KUBECONFIG=" + s.Plane.Kubeconfig, "HOME=" + s.t.TempDir()}
	framework.Succeed(s.t, apply)
	for _, target := range heldTargets {
		s.Await(s.t, http.StatusOK, framework.Get("/apis/holds.truescale/v1"))
		namespace := map[bool]string{false: target.Namespace, true: "kube-system"}[target.Kind.ClusterScoped]
		h := replicaHold.Empty(target.Name+"."+target.Kind.Resource+"."+target.Kind.Group).With(map[string]any{
			"workload": map[string]any{"group": target.Kind.Group, "resource": target.Kind.Resource, "name": target.Name, "clusterScoped": target.Kind.ClusterScoped},
			"replicas": int64(0), "previousReplicas": int64(4), "replicasPath": ".spec.replicas", "reason": "restore",
		}, "spec")
		create := framework.Call{Method: http.MethodPost, Path: "/apis/holds.truescale/v1/namespaces/" + namespace + "/replicaholds", ContentType: framework.JSON, Body: framework.ToJSON(h.Object)}
		framework.Await(s.t, "the policy that records the author", func() bool { return strings.Contains(s.Reply(s.t, create.With("dryRun=All")).Body, `"heldBy":"admin"`) })
		s.Must(s.t, create)
		framework.Await(s.t, "the hold to act", func() bool {
			return strings.Contains(s.Reply(s.t, target.Apply("gitops", "app:1", new(int32(4)))).Body, `"replicas":0`) &&
				s.Reply(s.t, target.Scale("operator", framework.MergePatch, "5").With("dryRun=All")).Code == http.StatusForbidden
		})
	}
}

func TestSlowInstallUpgradesWithNoGap(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "the recorded installation is for Kubernetes 1.36 or later")
	for name, isStock := range map[string]bool{"stock": true, "ours": false} {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, framework.ServerOptions{Stock: isStock})
			s.installOldRelease()
			assert.Equal(t, fails(1, hold.ErrOutdated.Error()), s.replicas("resume deploy/web"))
			counts := s.watchCounts(webTarget)
			p := press(t, []*framework.Server{s.Server}, heldTargets...)

			// An upgrade that is interrupted leaves no gap either.
			for writes, err := 4, errKilled; err != nil; writes += 4 {
				if err = killedAfter(t, s.Config, writes).Install(t.Context()); err != nil {
					require.ErrorIs(t, err, errKilled)
				}
			}
			p.awaitDeploys(t, 40)
			p.stop()
			for _, policies := range []string{"mutatingadmissionpolicies", "validatingadmissionpolicies", "mutatingadmissionpolicybindings", "validatingadmissionpolicybindings"} {
				assert.NotRegexp(t, `paramKind|paramRef|truescale-autoscaler`, s.Must(t, framework.Get("/apis/admissionregistration.k8s.io/v1/"+policies)))
			}
			assert.Zero(t, s.replicas("holds -A").Code)
			for _, target := range heldTargets {
				assert.Contains(t, s.replicas("resume "+argument(target)).Stdout, "resumed at 4")
			}
			assert.Equal(t, []int64{0, 4}, counts())
		})
	}
}

func TestSlowUninstallRemovesAnEarlierRelease(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "the recorded installation is for Kubernetes 1.36 or later")
	s := newSite(t)
	s.installOldRelease()
	exit := s.replicas("uninstall --force")
	assert.Equal(t, len(heldTargets), strings.Count(exit.Stdout, "resumed with 4 replicas"), "%v", exit)
	assert.Empty(t, s.traces())
}
