package holds

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// This test is not parallel, so it is over before any other uses the shared cluster. Those then install again.
func TestInstallAndUninstall(t *testing.T) {
	env := underTest().Get(t)
	run := func(line string) framework.Exit { return plugin(t, env.Kubeconfig, "", line) }
	assert.Equal(t, fails(1, hold.ErrNotInstalled.Error()), run("hold deploy/web"))
	require.Equal(t, says("holds and the label truescale/autoscaler-wins are installed and in force"), run("install"))

	holds := dynamic.NewForConfigOrDie(env.Config).Resource(replicaHold.Resource()).Namespace(metav1.NamespaceDefault)
	_, err := holds.Create(t.Context(), holdManifest(0).Unstructured, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, fails(1, `nothing was removed, because holds exist: default/web.deployments.apps; lift them with "kubectl replicas resume --all -A", or pass --force`), run("uninstall"))
	assert.Equal(t, "holds and the label truescale/autoscaler-wins are uninstalled\n", run("uninstall --force").Stdout)
	framework.Await(t, "discovery to follow", func() bool { return run("resume --all") == fails(1, hold.ErrNotInstalled.Error()) })
}

func TestSlowInstallAndUninstallCanBeKilledAtAnyPoint(t *testing.T) {
	framework.SlowOnly(t)
	s, ctx := newSite(t, stockFlags()...), t.Context()
	objects := s.manifests()
	printed := s.replicas("install -o yaml")
	assert.Equal(t, len(objects), strings.Count(printed.Stdout, "\nkind: "), printed.Stderr)
	assert.Empty(t, s.present(objects), "printing changes nothing")
	require.NoError(t, s.holds.Uninstall(ctx, hold.UninstallOptions{}))

	// Each attempt starts on what the one before has left, and gets one write further. The last stores the probes.
	for writes := 1; writes <= len(objects)+2; writes++ {
		require.ErrorIs(t, killedAfter(t, s.Config, writes).Install(ctx), errKilled)
		s.requireNothingBlocked()
	}
	list, err := s.holds.List(ctx, metav1.NamespaceAll)
	require.NoError(t, err)
	assert.Empty(t, list, "the probe of a killed installation is no hold")
	require.Equal(t, says("holds and the label truescale/autoscaler-wins are installed and in force"), s.replicas("install"))
	for _, path := range []string{"/apis/holds.truescale/v1/replicaholds", "/apis/autoscaling/v2/horizontalpodautoscalers"} {
		assert.NotContains(t, s.Must(t, framework.Get(path)), "probe")
	}

	s.holdWeb()
	assert.Equal(t, 1, s.replicas("uninstall").Code)
	assert.Len(t, s.present(objects), len(objects))

	for err = errKilled; errors.Is(err, errKilled); {
		err = killedAfter(t, s.Config, 1).Uninstall(ctx, hold.UninstallOptions{Force: true})
		s.requireNothingBlocked()
	}
	require.NoError(t, err)
	assert.Equal(t, leftBehind, s.present(objects))
	framework.Await(t, "the policies to go", func() bool { return !s.webIsHeld() })
	assert.Contains(t, s.Must(t, framework.Get(webTarget.Path())), `"replicas":0`, "the workload keeps its count")

	// This succeeds only if the server still sees new autoscalers.
	require.NoError(t, s.holds.Install(ctx))
}

func TestSlowThePrintedManifestsWorkAndOutlastARestart(t *testing.T) {
	framework.SlowOnly(t)
	s := newSite(t, stockFlags()...)
	printed := s.replicas("install -o yaml").Stdout
	offline := plugin(t, s.Plane.Kubeconfig, "", "install -o yaml --context no-such-context")
	assert.Equal(t, printed, offline.Stdout)
	assert.Contains(t, offline.Stderr, "the cluster could not be asked")

	apply := exec.CommandContext(t.Context(), framework.Program(t, programs.Kubectl), "apply", "-f", "-")
	apply.Env, apply.Stdin = []string{"KUBECONFIG=" + s.Plane.Kubeconfig, "HOME=" + t.TempDir()}, strings.NewReader(printed)
	framework.Succeed(t, apply)
	s.Await(t, http.StatusOK, framework.Get("/apis/holds.truescale/v1"))
	s.holdWeb()
	require.NoError(t, s.Restart(t.Context()))
	framework.Await(t, "the hold to act again", s.webIsHeld)
	assert.Zero(t, s.replicas("uninstall --force").Code)
}

// With failurePolicy: Fail, a server that starts without the ReplicaHold resource would refuse every deploy.
func TestSlowNothingIsBlockedWhenPartsAreMissing(t *testing.T) {
	framework.SlowOnly(t)
	s, ctx := newSite(t, stockFlags()...), t.Context()
	require.NoError(t, s.holds.Install(ctx))
	s.holdWeb()
	// Uninstall removes the bindings first, and is tested at each step. This order leaves them dangling.
	for _, kind := range []string{"CustomResourceDefinition", "MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"} {
		objects := slices.DeleteFunc(s.manifests(), func(o unstructured.Unstructured) bool { return o.GetKind() != kind })
		require.NotEmpty(t, objects)
		for _, o := range objects {
			require.NoError(t, s.client(&o).Delete(ctx, o.GetName(), metav1.DeleteOptions{}))
			s.requireNothingBlocked()
		}
		framework.Await(t, "the deletion", func() bool { return len(s.present(objects)) == 0 })
		require.NoError(t, s.Restart(ctx))
		s.requireNothingBlocked()
	}
	require.NoError(t, s.holds.Install(ctx), "an installation can be repaired")
}

func TestSlowSuccessIsNotReportedWhileAPolicyDoesNotAct(t *testing.T) {
	framework.SlowOnly(t)
	s := newSite(t, stockFlags()...)
	require.NoError(t, s.holds.Install(t.Context()))
	s.holdWeb()
	// remove deletes the objects whose kind and name start with prefix, and waits until the server has noticed.
	remove := func(prefix string, noticed func() bool) {
		for _, o := range s.manifests() {
			if strings.HasPrefix(o.GetKind()+"/"+o.GetName(), prefix) {
				require.NoError(t, s.client(&o).Delete(t.Context(), o.GetName(), metav1.DeleteOptions{}))
			}
		}
		framework.Await(t, "the server to notice", noticed)
	}
	briefly := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		t.Cleanup(cancel)
		return ctx
	}

	remove("ValidatingAdmissionPolicyBinding/truescale-hold-scale", func() bool {
		return s.Reply(t, webTarget.Scale("operator", framework.MergePatch, "7").With("dryRun=All")).Code == http.StatusOK
	})
	_, err := s.holds.Hold(briefly(), s.web, hold.Options{})
	require.ErrorContains(t, err, "does not refuse writes to /scale")

	// This takes the policy that keeps the autoscalers' cache alive, too.
	remove("MutatingAdmissionPolicyBinding/truescale-autoscaler", func() bool { return true })
	remove("MutatingAdmissionPolicyBinding/truescale-hold", func() bool { return !s.webIsHeld() })
	_, err = s.holds.Hold(briefly(), s.web, hold.Options{})
	require.ErrorContains(t, err, "does not apply it")
	require.ErrorContains(t, s.holds.Install(briefly()), "does not see new autoscalers")

	require.NoError(t, s.Restart(t.Context()))
	require.NoError(t, s.holds.Install(t.Context()))
}
