package plugin

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// The exit codes of a check.
const (
	passes     = 0
	cannotTell = 1
	stops      = 9
)

// check runs the gate on manifests, and requires its exit code.
func (sh *shell) check(want int, flags string, manifests ...fixture.Object) framework.Exit {
	sh.T.Helper()
	sh.save("next.yaml", manifests...)
	r := sh.try("replicas owners -f next.yaml" + failOnAll + " " + flags)
	require.Equal(sh.T, want, r.Code, "with %q: %s", flags, r.Stderr)
	return r
}

// autoscaleTo8 leaves what an autoscaler leaves after it has scaled the Deployment "web".
func (sh *shell) autoscaleTo8() {
	sh.Apply(autoscaler(fixture.Deployment, "web", 1))
	sh.ScaleAs(fixture.Deployment, "web", hpaManager, 8)
}

// viewer makes the user "viewer", who may read what the role view may, and the rights.
func (sh *shell) viewer(rights ...fixture.Right) {
	for _, resource := range []string{"deployments", "namespaces"} {
		rights = append(rights, fixture.Right{Verbs: "get,list", Resource: resource})
	}
	sh.Grant("viewer", rights...)
}

var listAutoscalers = fixture.Right{Verbs: "list", Resource: "horizontalpodautoscalers"}

// onStock returns code on a stock server, and passes on truescale, which keeps the count.
func (sh *shell) onStock(code int) int {
	if sh.IsStock {
		return code
	}
	return passes
}

func TestGateOnAWorkloadThatIsReplaced(t *testing.T) { onBoth(t, testGateOnAWorkloadThatIsReplaced) }

func testGateOnAWorkloadThatIsReplaced(t *testing.T, sh *shell) {
	dropped := idle("web", fixture.NoCount)
	sh.create("kubectl-create", idle("web", 3))
	sh.check(passes, "--deployer=replace", idle("web", 4))
	sh.autoscaleTo8()
	before := sh.Get(fixture.Deployment, "web").GetGeneration()

	if r := sh.check(sh.onStock(cannotTell), "", dropped); sh.IsStock {
		assert.Contains(t, r.Stderr, "say that with --deployer")
	}
	sh.check(sh.onStock(stops), "--deployer=replace", dropped)
	sh.check(passes, "--deployer=client-side-apply", dropped)
	// Each way to deploy this either conflicts or overwrites.
	sh.check(stops, "", idle("web", 3))
	assert.Equal(t, 2, sh.try("replicas owners -f next.yaml --deployer=replace --force-conflicts").Code)
	assert.Equal(t, before, sh.Get(fixture.Deployment, "web").GetGeneration(), "a check stores nothing")

	// One replace that changes something leaves a sign.
	sh.save("same.yaml", idle("web", 8).With(int64(5), "spec", "minReadySeconds"))
	sh.Await("a replace that does not race with the controller", func() bool { return sh.try("replace --validate=false -f same.yaml").Code == 0 })
	sh.check(sh.onStock(stops), "", dropped)
	sh.Await("the deploy", func() bool { return sh.try("replace --validate=false -f next.yaml").Code == 0 })
	assert.Equal(t, map[bool]int{true: 1, false: 8}[sh.IsStock], sh.Get(fixture.Deployment, "web").Count())
}

func TestHelmIsKnownByItsRelease(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(*shell){
		"under another program's name": func(sh *shell) { sh.helmInstall("terraform-provider-helm_v2.17.0_x5", idle("web", 6)) },
		"last upgraded client-side": func(sh *shell) {
			sh.helm4Install(idle("web", 6))
			sh.recordRevision(2, "deployed", "csa", idle("web", 6))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, sh *shell) {
				install(sh)
				if !sh.IsStock {
					assert.Contains(t, sh.must("replicas handover deploy/web").Stdout, "the server keeps the count at 6")
					sh.check(passes, "", idle("web", fixture.NoCount))
					return
				}
				refused := sh.try("replicas handover deploy/web")
				assert.Equal(t, 1, refused.Code)
				assert.Contains(t, refused.Stderr, "it is upgraded client-side by Helm")
				assert.Contains(t, sh.check(stops, "", idle("web", fixture.NoCount)).Stderr, "it is upgraded client-side by Helm")
			})
		})
	}
}

func TestGateOnAWorkloadThatHasLeftHelm(t *testing.T) {
	sh := newShell(t)
	sh.helmInstall("helm", idle("web", 3))
	sh.Apply(idle("web", 3).With(int64(5), "spec", "minReadySeconds"))
	sh.autoscaleTo8()
	sh.save("next.yaml", idle("web", 3))
	assert.Equal(t, cannotTell, sh.try("replicas owners -f next.yaml --fail-on=conflict").Code)
	assert.Equal(t, stops, sh.try("replicas owners -f next.yaml --fail-on=conflict --deployer=server-side-apply").Code)
}

func TestGateWithoutTheRightToReadHelmsRelease(t *testing.T) {
	t.Parallel()
	t.Run("Helm 3", func(t *testing.T) {
		sh, dropped := newStockShell(t), idle("web", fixture.NoCount)
		sh.helmInstall("helm", dropped)
		sh.autoscaleTo8()
		sh.viewer(listAutoscalers)
		assert.Contains(t, sh.check(cannotTell, "--as viewer", dropped).Stderr, "give its manifests with --previous")
		sh.save("previous.yaml", dropped)
		sh.check(passes, "--as viewer --previous previous.yaml", dropped)
		sh.check(stops, "--as viewer", idle("web", 3))
		sh.save("previous.yaml", idle("web", 3))
		sh.check(stops, "--as viewer --previous previous.yaml", dropped)
	})
	t.Run("Helm 4", func(t *testing.T) {
		sh, dropped := newStockShell(t), idle("web", fixture.NoCount)
		sh.helm4Install(dropped)
		sh.autoscaleTo8()
		sh.viewer(listAutoscalers)
		sh.check(passes, "", dropped)
		assert.Contains(t, sh.check(cannotTell, "--as viewer", dropped).Stderr, "say that with --deployer")
		sh.check(passes, "--as viewer --deployer=helm-server-side", dropped)
	})
}

func TestGateWithoutTheRightToListAutoscalers(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 3))
	sh.viewer()
	assert.Contains(t, sh.check(cannotTell, "--as viewer", idle("web", 4)).Stderr, "the right to list horizontalpodautoscalers")
	sh.check(passes, "--as viewer", idle("web", 3))
	sh.check(passes, "", idle("web", 4))
}

func TestGateKnowsOfForcedConflicts(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 3))
	sh.autoscaleTo8()
	assert.Contains(t, sh.check(stops, "", idle("web", 3)).Stderr, "--fail-on=conflict")
	assert.Contains(t, sh.check(stops, "--force-conflicts", idle("web", 3)).Stderr, "--fail-on=overwrite")
}

// Nothing is installed, so only truescale honours the label.
func TestGateUnderTheLabel(t *testing.T) {
	onBoth(t, func(t *testing.T, sh *shell) {
		web := idle("web", 3).With("true", "metadata", "labels", "truescale/autoscaler-wins")
		sh.Apply(web)
		sh.autoscaleTo8()
		for _, flags := range []string{"", "--force-conflicts", "--deployer=replace"} {
			sh.check(sh.onStock(stops), flags, web)
		}
		assert.Equal(t, sh.IsStock, strings.Contains(sh.must("replicas owners deploy/web").Stderr, "would conflict"))

		// Only a dry run could show that truescale's feature gates are on.
		sh.viewer(listAutoscalers)
		sh.check(map[bool]int{true: stops, false: cannotTell}[sh.IsStock], "--as viewer", web)

		// A conflict on another field says nothing about the count.
		sh.Patch(fixture.Deployment, "web", "ops", `{"spec":{"minReadySeconds":5}}`)
		sh.check(passes, "", idle("web", fixture.NoCount).With(int64(9), "spec", "minReadySeconds"))
	})
}

func TestGateSaysThatItCheckedNothing(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 3))
	release := fixture.Kind{APIVersion: "helm.toolkit.fluxcd.io/v2", Name: "HelmRelease"}.Empty("web")
	for flags, manifest := range map[string]fixture.Object{"-n mistyped": idle("web", 3), "": release} {
		assert.Contains(t, sh.check(passes, flags, manifest).Stderr, "Warning: nothing was checked")
		assert.Contains(t, sh.check(cannotTell, flags+" --fail-on=unchecked", manifest).Stderr, "error: nothing was checked")
	}
	sh.check(passes, "--fail-on=unchecked", idle("web", 3), idle("new", 3), release)
}

var offeredRelease = regexp.MustCompile(`kubectl (replicas release [^;\n]+)`)

func TestAdviceForADeployThatRemovesTheAutoscaler(t *testing.T) {
	sh, hpa := newShell(t), autoscaler(fixture.Deployment, "web", 1)
	sh.helm4Install(idle("web", 3))
	sh.autoscaleTo8()
	assert.Contains(t, sh.check(stops, "", idle("web", 4)).Stderr, "if this deploy removes autoscaler web, first give the count back with")
	sh.Apply(sh.inRelease(hpa))
	assert.NotRegexp(t, offeredRelease, sh.check(stops, "", idle("web", 4), hpa).Stderr)

	advice := sh.check(stops, "", idle("web", 4)).Stderr
	assert.NotContains(t, advice, "keep the count out")
	require.Regexp(t, offeredRelease, advice)
	sh.must(offeredRelease.FindStringSubmatch(advice)[1])
	assert.Equal(t, 8, sh.Get(fixture.Deployment, "web").Count())
	sh.check(passes, "", idle("web", 4))
	sh.mustDeploy("helm", sh.inRelease(idle("web", 4)))
}

// On a stock server the label takes a count that nobody owns for a scaler's.
func TestReleaseUnderTheLabelGivesTheCountToTheDeployer(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 3).With("true", "metadata", "labels", "truescale/autoscaler-wins"))
	sh.ScaleAs(fixture.Deployment, "web", "ops", 0)
	sh.must("replicas release deploy/web")
	assert.Equal(t, []string{gitops}, sh.owners("deploy/web"))
	assert.Zero(t, sh.Get(fixture.Deployment, "web").Count())
}

func TestAdviceNamesTheRoute(t *testing.T) {
	sh := newShell(t)
	sh.mustDeploy("kubectl", idle("web", 3))
	sh.ScaleAs(fixture.Deployment, "web", "kubectl", 5)
	assert.Contains(t, sh.must("replicas owners deploy/web").Stderr, `would conflict with the write of "kubectl" to /scale;`)
}

func TestAdviceForKEDAAtZero(t *testing.T) {
	sh, kind := newShell(t), fixture.Kind{APIVersion: "keda.sh/v1alpha1", Name: "ScaledObject"}
	require.NoError(t, sh.Env.InstallCRDs(sh.Ctx, &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "scaledobjects.keda.sh"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "keda.sh", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Name, Plural: "scaledobjects"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1alpha1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}}},
		},
	}))
	sh.Apply(idle("web", fixture.NoCount))
	sh.Apply(kind.Empty("queue").With("web", "spec", "scaleTargetRef", "name"))
	hpa := autoscaler(fixture.Deployment, "web", 1)
	hpa.SetOwnerReferences(controlledBy(sh.Get(kind, "queue")))
	sh.Apply(hpa)
	sh.ScaleAs(fixture.Deployment, "web", "keda", 0)
	sh.viewer(listAutoscalers)
	for _, line := range []string{"owners deploy/web", "owners deploy/web --as viewer", "set deploy/web 0"} {
		advice := sh.must("replicas " + line).Stderr
		assert.Equal(t, 1, strings.Count(advice, "KEDA wakes it when a trigger of ScaledObject queue is active"), advice)
		assert.NotContains(t, advice, "switched off")
	}

	sh.Patch(kind, "queue", "ops", `{"metadata":{"annotations":{"autoscaling.keda.sh/paused-replicas":"0"}}}`)
	sh.Delete(fixture.Autoscaler, "web")
	assert.Contains(t, sh.must("replicas owners deploy/web").Stderr, "once ScaledObject queue is no longer paused")
}
