package plugin

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// Each case deploys 3 replicas, lets something happen, and asks the library what the next manifest would
// do. Then it deploys that manifest, so that the server judges the forecast.
func TestForecastsComeTrue(t *testing.T) { onBoth(t, testForecastsComeTrue) }

func testForecastsComeTrue(t *testing.T, sh *shell) {
	sh.install(farm, apiextensionsv1.NamespaceScoped)
	workloads, err := scaling.NewForConfig(sh.Env.Config)
	require.NoError(t, err)
	client, err := ownership.NewForConfig(sh.Env.Config)
	require.NoError(t, err)

	type event func(*scaling.Workload, fixture.Kind)
	var (
		scaled     event = func(w *scaling.Workload, k fixture.Kind) { sh.ScaleAs(k, w.Ref().Name, "ops", 5) }
		handedOver event = func(w *scaling.Workload, _ fixture.Kind) {
			_, err := client.Handover(sh.Ctx, w, ownership.HandoverOptions{})
			require.NoError(t, err)
		}
		handedOverByV010 event = func(w *scaling.Workload, _ fixture.Kind) { sh.applyCount(w.Ref().Name, formerHolder) }
		edited           event = func(w *scaling.Workload, k fixture.Kind) {
			sh.Patch(k, w.Ref().Name, "kubectl-edit", `{"spec":{"replicas":5}}`)
		}
		untracked event = func(w *scaling.Workload, k fixture.Kind) { sh.untrack(k, w.Ref().Name) }
		zoned     event = func(w *scaling.Workload, k fixture.Kind) {
			sh.Patch(k, w.Ref().Name, "ops", `{"spec":{"workers":{"zone":"east"}}}`)
		}
	)
	const none = fixture.NoCount
	web := func(replicas int) fixture.Object { return idle("web", replicas) }
	workers := func(value any) fixture.Object { return farm.Manifest("", none).With(value, "spec", "workers") }
	empty := map[string]any{}

	// The table is a stock server's. In these cases truescale keeps the count instead.
	keptAt := map[string]string{
		"dropped": "3", "Flux takes over an old handover": "3", "Flux takes over an edit": "5",
		"null struct after a handover, client-side": "3", "null count": "3", "null count after a handover": "3",
	}
	for i, tc := range []struct {
		name, deployer string
		event          event
		next           fixture.Object
		forecast       ownership.Outcome
		// result is the replica count after the deploy, or the reason why the server refused it.
		result string
	}{
		{"its own count", gitops, nil, web(4), "", "4"},
		{"another's count", gitops, scaled, web(3), ownership.Conflict, "Conflict"},
		{"no managedFields", gitops, untracked, web(4), ownership.Conflict, "Conflict"},
		{"Flux forces", flux, scaled, web(3), ownership.Overwrite, "3"},
		{"Flux forces for Helm", fluxHelm, scaled, web(3), ownership.Overwrite, "3"},
		{"Argo CD forces", argoCD, scaled, web(3), ownership.Overwrite, "3"},
		{"client-side", clientSide, scaled, web(3), ownership.Overwrite, "3"},

		{"dropped", gitops, nil, web(none), ownership.Reset, "1"},
		{"dropped after scaling", flux, scaled, web(none), "", "5"},
		{"dropped after a handover", flux, handedOver, web(none), "", "3"},
		{"dropped after an old handover", gitops, handedOverByV010, web(none), "", "3"},
		{"Flux takes over an old handover", flux, handedOverByV010, web(none), ownership.Reset, "1"},
		{"Flux takes over an edit", flux, edited, web(none), ownership.Reset, "1"},
		{"Argo CD leaves an edit", argoCD, edited, web(none), "", "5"},

		{"no struct", gitops, nil, farm.Manifest("", none), ownership.Reset, "unset"},
		{"empty struct", gitops, nil, workers(empty), ownership.Rejected, "Invalid"},
		{"null struct", gitops, nil, workers(nil), ownership.Rejected, "Invalid"},
		{"empty spec", gitops, nil, farm.Empty("").With(empty, "spec"), ownership.Rejected, "Invalid"},
		{"empty struct after a handover", gitops, handedOver, workers(empty), "", "3"},
		{"empty struct with another's field", gitops, zoned, workers(empty), ownership.Reset, "unset"},
		{"struct with a new field", gitops, nil, workers(map[string]any{"zone": "east"}), ownership.Reset, "unset"},
		{"empty struct, client-side", clientSide, nil, workers(empty), ownership.Reset, "unset"},
		{"null struct after a handover, client-side", clientSide, handedOver, workers(nil), ownership.Reset, "unset"},

		{"null count", gitops, nil, web(none).With(nil, "spec", "replicas"), ownership.Reset, "1"},
		{"null count after a handover", gitops, handedOver, web(none).With(nil, "spec", "replicas"), ownership.Conflict, "Conflict"},
		{"null count of a custom resource", gitops, nil, workers(map[string]any{"count": nil}), ownership.Rejected, "Invalid"},
	} {
		if count, kept := keptAt[tc.name]; kept && !sh.IsStock {
			tc.forecast, tc.result = "", count
		}
		kind, name := tc.next.Kind, fmt.Sprint("case-", i)
		first := web(3)
		if kind.Name == farm.Name {
			first = farm.Manifest(name, 3)
		}
		first.SetName(name)
		tc.next.SetName(name)
		sh.mustDeploy(tc.deployer, first)
		w, err := workloads.Find(sh.Ctx, scaling.Ref{Resource: kind.Resource(), Namespace: sh.Namespace, Name: name})
		require.NoError(t, err)
		if tc.event != nil {
			tc.event(w, kind)
		}

		current, err := w.Ownership(sh.Ctx)
		require.NoError(t, err)
		opts := ownership.ForecastOptions{Manifest: tc.next.Unstructured, Workload: w}
		if !current.Tracked {
			opts.Deployer = ownership.Deployer{Method: ownership.ServerSideApply, FieldManager: tc.deployer}
		}
		predictions, err := client.Forecast(sh.Ctx, current, opts)
		require.NoError(t, err)
		assert.Equal(t, tc.forecast, outcomes(predictions), "%s: %v", tc.name, predictions)

		// Without a dry run the forecast is the same, or on truescale says that it cannot tell.
		opts.Workload = nil
		predictions, err = client.Forecast(sh.Ctx, current, opts)
		require.NoError(t, err)
		if sh.IsStock || len(predictions) != 1 || !slices.Contains(predictions[0].Doubts, ownership.UnknownServer) {
			assert.Equal(t, tc.forecast, outcomes(predictions), "%s, predicted: %v", tc.name, predictions)
		}

		result := "unset"
		if err := sh.deploy(tc.deployer, tc.next); err != nil {
			result = string(apierrors.ReasonForError(err))
		} else if count := sh.Get(kind, name).Count(); count != none {
			result = fmt.Sprint(count)
		}
		assert.Equal(t, tc.result, result, tc.name)
	}
}

func outcomes(predictions []ownership.Prediction) (all ownership.Outcome) {
	for _, p := range predictions {
		all += p.Outcome
	}
	return all
}

// The wording of the warnings that depend on the deployer, with the commands that they suggest.
func TestAdvice(t *testing.T) {
	sh := newStockShell(t)
	sh.mustDeploy(argoCD, idle("forced", 3))
	sh.ScaleAs(fixture.Deployment, "forced", "ops", 5)
	sh.mustDeploy(flux, idle("old-handover", 3))
	sh.applyCount("old-handover", formerHolder)
	sh.mustDeploy(flux, idle("merged", 3).With("Merge", "metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"))
	sh.applyCount("merged", formerHolder)
	sh.Apply(idle("shared", 3))
	sh.applyCount("shared", "day")
	sh.applyCount("shared", "night")
	sh.replicas("owners deploy")

	sh.Apply(fixture.Gadget.Manifest("hollow", 3))
	sh.save("app.yaml", fixture.Gadget.Empty("hollow").With(map[string]any{}, "spec"), idle("shared", 3).With(nil, "spec", "replicas"))
	sh.replicas("owners -f app.yaml -o name")
	sh.golden("advice")
}
