package holds

import (
	"errors"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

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

	_, err := dynamic.NewForConfigOrDie(env.Config).Resource(deployment.Resource()).Namespace(metav1.NamespaceDefault).
		Create(t.Context(), manifest(deployment, "web", 3).Unstructured, metav1.CreateOptions{})
	require.NoError(t, err)
	require.Zero(t, run("hold deploy/web --replicas 0").Code)
	assert.Equal(t, fails(1, `nothing was removed, because holds exist: default/web.deployments.apps; resume their workloads, or pass --force to resume them all`), run("uninstall"))
	assert.Equal(t, says("default/deployments.apps/web resumed with 3 replicas", "holds and the label truescale/autoscaler-wins are uninstalled"), run("uninstall --force"))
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

	// Each attempt starts on what the one before has left, and gets one write further.
	for writes, err := 1, errKilled; err != nil; writes++ {
		if err = killedAfter(t, s.Config, writes).Install(ctx, hold.WithController("registry.example/kubectl-replicas:1")); err != nil {
			require.ErrorIs(t, err, errKilled)
		}
		s.requireNothingBlocked()
	}
	s.holdWeb()
	assert.Equal(t, 1, s.replicas("uninstall").Code)
	assert.Len(t, s.present(objects), len(objects))

	err := errKilled
	for writes := 1; errors.Is(err, errKilled); {
		before := s.traces()
		err = killedAfter(t, s.Config, writes).Uninstall(ctx, hold.UninstallOptions{Force: true})
		s.requireNothingBlocked()
		// Some writes succeed each time, such as the deletion of a namespace that no controller finishes.
		if slices.Equal(before, s.traces()) {
			writes++
			require.Less(t, writes, 50, "uninstall gets no further")
		}
	}
	require.NoError(t, err)
	assert.Empty(t, s.traces())
	assert.Contains(t, s.Must(t, framework.Get(webTarget.Path())), `"spec":{"replicas":3`)
	require.NoError(t, s.holds.Install(ctx))
}

// As on GKE Autopilot, a webhook or a policy refuses every write in kube-system.
func TestSlowInstallNeedsNoWriteInKubeSystem(t *testing.T) {
	framework.SlowOnly(t)
	s := newSite(t, stockFlags()...)
	const admission = "/apis/admissionregistration.k8s.io/v1/"
	for path, body := range map[string]string{
		admission + "validatingadmissionpolicies": `{"metadata":{"name":"warden"},"spec":{"validations":[{"expression":"false","reason":"Forbidden"}],
			"matchConditions":[{"name":"user","expression":"request.userInfo.username == 'admin'"}],
			"matchConstraints":{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"kube-system"}},"resourceRules":[
			{"apiGroups":["*"],"apiVersions":["*"],"resources":["*"],"operations":["*"],"scope":"Namespaced"},
			{"apiGroups":[""],"apiVersions":["*"],"resources":["namespaces"],"operations":["*"]}]}}}`,
		admission + "validatingadmissionpolicybindings": `{"metadata":{"name":"warden"},"spec":{"policyName":"warden","validationActions":["Deny"]}}`,
	} {
		s.Must(t, framework.Call{Method: http.MethodPost, Path: path, ContentType: framework.JSON, Body: body})
	}
	system := framework.Target{Kind: webTarget.Kind, Namespace: metav1.NamespaceSystem, Name: "web"}
	s.Await(t, http.StatusForbidden, system.Apply("gitops", "app:1", nil).With("dryRun=All"))

	for _, line := range []string{"install --image registry.example/kubectl-replicas:1", "hold deploy/web --replicas 0", "uninstall --force"} {
		exit := s.replicas(line)
		require.Zero(t, exit.Code, "%s: %s", line, exit.Stderr)
	}
	assert.Empty(t, s.traces())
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

func TestSlowNothingIsBlockedWhenPartsAreMissing(t *testing.T) {
	framework.SlowOnly(t)
	s, ctx := newSite(t, stockFlags()...), t.Context()
	require.NoError(t, s.holds.Install(ctx))
	s.holdWeb()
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
	// The hold went with its resource, and the workload still knows its count.
	assert.Equal(t, says("default/deployments.apps/web resumed with 3 replicas", "holds and the label truescale/autoscaler-wins are uninstalled"), s.replicas("uninstall"))
	assert.Empty(t, s.traces())
}

func TestAHoldThatIsNotInForceIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t, stockFlags()...)
	deploy := framework.ToJSON(manifest(deployment, "web", 0).Object)
	for _, part := range []string{"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy"} {
		require.NoError(t, s.holds.Install(t.Context()))
		s.holdWeb()
		require.Zero(t, s.replicas("holds").Code)
		for _, o := range s.manifests() {
			if o.GetKind() == part && o.GetName() == "truescale-held-builtin" {
				require.NoError(t, s.client(&o).Delete(t.Context(), o.GetName(), metav1.DeleteOptions{}))
			}
		}
		framework.Await(t, "holds to fail", func() bool { return s.replicas("holds").Code == 1 })
		problem := "the hold web.deployments.apps is not in force: the " + part + " truescale-held-builtin is missing"
		exit := s.replicas("holds")
		assert.Contains(t, exit.Stdout, " notInForce ")
		assert.Contains(t, exit.Stderr, problem)

		exit = plugin(t, s.Plane.Kubeconfig, deploy, "owners -f - --fail-on=overwrite")
		assert.Equal(t, 9, exit.Code)
		assert.NotContains(t, exit.Stdout, "(held)")
		assert.Contains(t, exit.Stderr, problem)
	}

	exit := s.replicas("hold deploy/free -n kube-public --replicas 0")
	assert.Equal(t, 1, exit.Code)
	assert.Contains(t, exit.Stderr, "truescale-held-builtin is missing")
	assert.Equal(t, says("deployment/web resumed at 3 (it was 0)"), s.replicas("resume deploy/web"))
	assert.Equal(t, []string{"gitops"}, framework.Owners(t, s.get(webTarget)))
	assert.Equal(t, framework.Exit{Stderr: "no hold found in any namespace\n"}, s.replicas("holds -A"))
}
