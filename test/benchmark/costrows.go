package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/truescale/truescale/pkg/client/replicacount"

	corev1 "k8s.io/api/core/v1"
)

var (
	bare   = custom(definition{name: "Bare"})
	listed = custom(definition{name: "Listed", items: 60})

	// asStock allows for the noise of a measurement.
	asStock = target{atMost: 1.03}
	// missedFastPath applies to the writes that a real autoscaler or "kubectl scale" sends.
	missedFastPath = target{atMost: 1.25}

	fastPathOff = []string{"--feature-gates=ScaleFastPath=false"}
	// keepingOff lets a row unset a count that a scaler owns.
	keepingOff = []string{"--feature-gates=KeepAutoscaledReplicas=false"}
)

// costTables lists the rows of the section cost.
var costTables = []struct {
	subject string
	rows    []cost
}{
	{"Write that takes the fast path", []cost{
		{name: "Usual Deployment, PUT", shape: usual, work: putScale, goal: target{atMost: 0.75}},
		{name: "Usual Deployment, apply", shape: usual, work: applyScale, goal: target{atMost: 0.75}},
		{name: "Large Deployment, PUT", shape: large, work: putScale, goal: target{atMost: 0.5}},
		{name: "Large Deployment, apply", shape: large, work: applyScale, goal: target{atMost: 0.5}},
		{name: "Custom resource with 60 items, PUT", shape: listed, work: putScale, goal: target{atMost: 0.85}},
		{name: "Smallest Deployment, PUT", shape: smallest, work: putScale, goal: asStock},
		{name: "Smallest custom resource, PUT", shape: bare, work: putScale, goal: asStock},
		{name: "Ten times the usual size (30 containers), PUT", shape: tenfold, work: putScale},
	}},
	{"Special case that an autoscaler or `kubectl scale` can meet", []cost{
		{
			name: "A managedFields entry at another API version, which has the count at another path: custom resource, PUT", work: putScale, goal: missedFastPath,
			shape: custom(definition{name: "Versioned", items: 60, twoVersions: true}), create: createThroughV2,
		},
		{
			name: "An unset replica count: custom resource, merge patch", work: patchScale, goal: missedFastPath,
			shape: listed, reset: unsetCount, ourFlags: keepingOff,
		},
		{
			name: "The replica count in an atomic struct: custom resource, PUT", work: putScale, goal: missedFastPath,
			shape: custom(definition{name: "Atomic", items: 60, atomic: true}),
		},
		{name: "Ten field managers that update: Deployment, PUT", shape: usual, create: createWithTenUpdaters, work: putScale, goal: missedFastPath},
		{name: "No managedFields: Deployment, PUT", shape: usual, create: createUntracked, work: putScale, goal: missedFastPath},
		{name: "A dry run: Deployment, merge patch", shape: usual, work: dryRun(patchScale), goal: missedFastPath},
	}},
	{"Other write that misses the fast path", []cost{
		{name: "An apply that gives up the replica count: Deployment", shape: usual, reset: applyScale, work: releaseScale},
		{name: "An apply to an object with no managedFields: Deployment", shape: usual, reset: untrack, work: applyScale},
		{name: "An apply as a dry run: Deployment", shape: usual, work: dryRun(applyScale)},
		{name: "An apply by `kubectl` to an object with a last-applied annotation: Deployment", shape: usual, create: createWithLastApplied, work: applyScaleAsKubectl},
		{name: "`ScaleFastPath=false`: Deployment, PUT", shape: usual, work: putScale, ourFlags: fastPathOff},
		{name: "`ScaleFastPath=false`: custom resource, PUT", shape: listed, work: putScale, ourFlags: fastPathOff},
	}},
	{"Request to the main resource", []cost{
		{name: "GET the smallest Deployment", shape: smallest, work: getMain, goal: asStock},
		{name: "Apply a usual Deployment with the same replica count", shape: usual, work: applyLabel, goal: asStock},
		{name: "Patch a label of the smallest Deployment", shape: smallest, work: patchLabel, goal: asStock},
		{name: "Patch a label of the smallest custom resource", shape: bare, work: patchLabel, goal: asStock},
		{name: "Apply a usual Deployment with another replica count", shape: usual, work: applyMain},
		{name: "Apply the smallest custom resource with another replica count", shape: bare, work: applyMain},
	}},
	{"Apply of a usual Deployment, in a labelled namespace with 1,000 autoscalers", []cost{
		{name: "Autoscaled, with the count that it has", shape: usual, create: createAutoscaled(1), work: applyLabel, goal: target{atMost: 1.05}},
		{name: "Autoscaled, with no count", shape: usual, create: createAutoscaled(5), work: withoutCount(applyLabel), goal: target{atMost: 1.05}},
		{name: "Autoscaled, with another count, which is kept", shape: usual, create: createAutoscaled(5), work: applyLabel},
	}},
}

// putScale is what the HorizontalPodAutoscaler sends.
func putScale(o object, n int) call {
	return call{method: http.MethodPut, path: o.scalePath(), manager: "autoscaler", body: o.scale(replicas(n))}
}

// patchScale is what "kubectl scale" sends.
func patchScale(o object, n int) call {
	return mergePatch(o.scalePath(), "kubectl", `{"spec":`+replicas(n)+`}`)
}

func applyScale(o object, n int) call {
	return apply(o.scalePath(), "autoscaler", o.scale(replicas(n)))
}

func applyScaleAsKubectl(o object, n int) call {
	return apply(o.scalePath(), "kubectl", o.scale(replicas(n)))
}

func releaseScale(o object, _ int) call { return apply(o.scalePath(), "autoscaler", o.scale("{}")) }

func dryRun(write work) work {
	return func(o object, n int) call {
		c := write(o, n)
		c.params = map[string]string{"dryRun": "All"}
		return c
	}
}

func getMain(o object, _ int) call { return get(o.path()) }

func patchLabel(o object, n int) call {
	return mergePatch(o.path(), "editor", fmt.Sprintf(`{"metadata":{"labels":{"turn":"%d"}}}`, n))
}

func applyLabel(o object, n int) call {
	c := o.create()
	c.body = bytes.Replace(c.body, []byte(`"metadata":{`), fmt.Appendf(nil, `"metadata":{"labels":{"turn":"%d"},`, n), 1)
	return c
}

// applyMain changes the replica count, so the server looks for a reset and for an override to report.
func applyMain(o object, n int) call {
	c := o.create()
	c.body = bytes.Replace(c.body, []byte(`"replicas":1`), fmt.Appendf(nil, `"replicas":%d`, n), 1)
	return c
}

func withoutCount(write work) work {
	return func(o object, n int) call {
		c := write(o, n)
		c.body = bytes.Replace(c.body, []byte(`"replicas":1,`), nil, 1)
		return c
	}
}

// createAutoscaled labels the namespace, and gives each of a row's objects its share of 1,000 autoscalers. One of
// those targets the object, and has scaled it.
func createAutoscaled(scaled int) func(object) []call {
	return func(o object) []call {
		calls := []call{
			mergePatch("/api/v1/namespaces/default", "gitops", fmt.Sprintf(`{"metadata":{"labels":{%q:"true"}}}`, replicacount.AutoscalerWinsLabel)),
			o.create(),
		}
		for n := range 1000 / objectsPerRow {
			name, target := fmt.Sprint(o.name, "-", n), o.name
			if n > 0 {
				target = name
			}
			calls = append(calls, apply("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/"+name, "gitops", fmt.Appendf(nil,
				`{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":%q},
				"spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":%q},"maxReplicas":10}}`, name, target)))
		}
		scale := putScale(o, scaled)
		scale.manager = "kube-controller-manager"
		return append(calls, scale)
	}
}

func unsetCount(o object, _ int) call {
	return mergePatch(o.path(), "editor", `{"spec":{"replicas":null}}`)
}

func createThroughV2(o object) []call {
	c := o.create()
	c.path = strings.Replace(c.path, "/v1/", "/v2/", 1)
	c.body = bytes.Replace(c.body, []byte(`/v1"`), []byte(`/v2"`), 1)
	return []call{c}
}

func createWithTenUpdaters(o object) []call {
	calls := []call{o.create()}
	for n := range 10 {
		editor := fmt.Sprint("editor-", n)
		calls = append(calls, mergePatch(o.path(), editor, fmt.Sprintf(`{"metadata":{"labels":{%q:"yes"}}}`, editor)))
	}
	return calls
}

func untrack(o object, _ int) call {
	return mergePatch(o.path(), "editor", `{"metadata":{"managedFields":[{}]}}`)
}

func createUntracked(o object) []call { return []call{o.create(), untrack(o, 0)} }

func createWithLastApplied(o object) []call {
	annotation := fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, corev1.LastAppliedConfigAnnotation, o.manifest(o.name))
	return []call{o.create(), mergePatch(o.path(), "kubectl-client-side-apply", annotation)}
}
