package client

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

const hpaController = "kube-controller-manager"

var (
	autoscalers   = newResource("autoscaling/v2", "HorizontalPodAutoscaler", "default", "")
	scaledObjects = newResource("keda.sh/v1alpha1", "ScaledObject", "default", "")
)

// autoscale makes an autoscaler that targets the object. No controller acts on it.
func (f *objectFixture) autoscale(env *testenv.Environment, r resource) *objectFixture {
	return newObjectBy(f.t, env, r, "creator",
		fmt.Sprintf(`spec: {maxReplicas: 10, scaleTargetRef: {apiVersion: %s, kind: %s, name: %s}}`, f.GroupVersion(), f.kind, f.name))
}

// In each case a controller creates a child with 3 replicas, something happens, and it then declares another count.
var countCases = map[string]struct {
	// parent is the kind of the child's controller. A Widget has a scale subresource, and a Gadget has none.
	parent string
	// autoscaler targets the child.
	autoscaler *resource
	// scaler then sets the count to scaled.
	scaler string
	scaled int
	// blind takes away the controller's right to list autoscalers.
	blind   bool
	omit    bool
	options []apply.WriteOption
	want    int
}{
	"nobody else":                       {want: 5},
	"an HPA":                            {autoscaler: &autoscalers, scaler: hpaController, scaled: 8, want: 8},
	"an HPA, and NoForce":               {autoscaler: &autoscalers, scaler: hpaController, scaled: 8, options: []apply.WriteOption{apply.NoForce()}, want: 8},
	"an HPA, and TakeReplicas":          {autoscaler: &autoscalers, scaler: hpaController, scaled: 8, options: []apply.WriteOption{apply.TakeReplicas()}, want: 5},
	"an HPA that has not acted":         {autoscaler: &autoscalers, want: 3},
	"an HPA, and the count is left out": {autoscaler: &autoscalers, omit: true, want: 3},
	"an HPA that was deleted":           {scaler: hpaController, scaled: 8, want: 5},
	"an HPA that cannot be listed":      {parent: "Widget", autoscaler: &autoscalers, scaler: hpaController, scaled: 8, blind: true, want: 8},
	"an HPA, and a parent that scales":  {parent: "Widget", autoscaler: &autoscalers, scaler: hpaController, scaled: 8, want: 8},
	"KEDA at 0":                         {parent: "Widget", autoscaler: &scaledObjects, scaler: "keda", scaled: 0, want: 0},
	"KEDA at 0 that cannot be listed":   {parent: "Widget", autoscaler: &scaledObjects, scaler: "keda", scaled: 0, blind: true, want: 0},

	"by hand":                                {parent: "Gadget", scaler: "kubectl", scaled: 8, want: 8},
	"by hand, and a parent that scales":      {parent: "Widget", scaler: "kubectl", scaled: 8, want: 5},
	"by hand, with no right to list":         {parent: "Widget", scaler: "kubectl", scaled: 8, blind: true, want: 5},
	"by hand to 0, which stops the HPA":      {parent: "Widget", autoscaler: &autoscalers, scaler: "kubectl", scaled: 0, want: 5},
	"by hand, and LeaveReplicas":             {parent: "Widget", scaler: "kubectl", scaled: 8, options: []apply.WriteOption{apply.LeaveReplicas()}, want: 5},
	"by hand to 0, and LeaveReplicas":        {parent: "Widget", scaler: "kubectl", scaled: 0, options: []apply.WriteOption{apply.LeaveReplicas()}, want: 5},
	"by hand, LeaveReplicas, a plain parent": {parent: "Gadget", scaler: "kubectl", scaled: 0, options: []apply.WriteOption{apply.LeaveReplicas()}, want: 0},
}

func TestWhoGetsTheCount(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		blind := userWith(t, env, "default", rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"*"}})
		for _, mode := range modes {
			base := newName(t, env, deployments)
			writers := map[bool]*writer{false: base.writer("main", mode)}
			base.config = blind
			writers[true] = base.writer("main", mode)
			for name, c := range countCases {
				t.Run(string(mode)+"/"+name, func(t *testing.T) {
					f, w := newName(t, env, deployments), writers[c.blind]
					desired := f.named(parse(t, f.minimal))
					if c.parent != "" {
						desired.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "client.example.com/v1", Kind: c.parent, Name: "parent", UID: "1", Controller: new(true)}})
					}
					spec := desired.Object["spec"].(map[string]any)
					spec["replicas"] = int64(3)
					f.must(w.CreateOrWrite(t.Context(), desired))
					if c.autoscaler != nil {
						defer f.autoscale(env, *c.autoscaler).delete()
					}
					if c.scaler != "" {
						f.scale(c.scaler, c.scaled)
					}

					spec["replicas"], spec["minReadySeconds"] = int64(5), int64(7)
					if c.omit {
						delete(spec, "replicas")
					}
					f.must(w.CreateOrWrite(t.Context(), desired, c.options...))
					f.requireSpec("replicas", c.want)
					f.requireSpec("minReadySeconds", 7)
					before := f.get()
					f.must(w.CreateOrWrite(t.Context(), desired, c.options...))
					assert.Equal(t, before, f.get(), "a repeat changes nothing")
				})
			}
		}
	})
}

func TestAnAutoscalerThatComesBetweenTheReadAndTheWrite(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		env := either.Get(t)
		f := newObjectBy(t, env, widgets, "creator", `spec: {enabled: true}`)
		require.NoError(t, f.tryApply("acme-main", parse(t, `spec: {size: 3}`)))
		f.config = framework.Intercept(f.config, beforeFirstWrite(func() {
			f.autoscale(env, autoscalers)
			f.scale(hpaController, 8)
		}))
		f.must(f.writer("main", mode).Write(t.Context(), f.copy, parse(t, `spec: {size: 3, note: ours}`)))
		f.requireField("spec", `{size: 8, enabled: true, note: ours, tier: basic}`)
	})
}

// Only v1 of a Widget has a scale subresource.
func TestAScalerAtAnotherVersion(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObjectBy(t, either.Get(t), widgets, "acme-main", `spec: {size: 3}`)
		f.autoscale(either.Get(t), autoscalers)
		f.scale(hpaController, 8)
		w := apply.For[*unstructured.Unstructured](f.manager("main", mode), widgetsV2.GroupVersionResource)
		_, err := w.Write(t.Context(), f.copy, parse(t, `spec: {size: 3, note: ours}`))
		require.NoError(t, err)
		f.requireField("spec", `{size: 8, note: ours, tier: basic}`)
	})
}

func TestAControllerStartsWhatItStopped(t *testing.T) {
	t.Parallel()
	f := newObjectBy(t, either.Get(t), widgets, "creator", `spec: {size: 8}`)
	f.autoscale(either.Get(t), scaledObjects)
	w := f.writer("main", apply.ModeApply)
	f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 0}`), apply.TakeReplicas()))
	f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 2}`)))
	f.requireSpec("size", 2)
}

func TestAnAutoscaledCountInsideAnAtomicStruct(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObjectBy(t, either.Get(t), crates, "acme-main", `spec: {pool: {count: 3, zone: east}}`)
		f.autoscale(either.Get(t), autoscalers)
		f.scale(hpaController, 8)
		w := f.writer("main", mode)
		for _, zone := range []string{"east", "west", "west"} {
			f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {pool: {count: 3, zone: `+zone+`}}`)))
			f.requireField("spec", `{pool: {count: 8, zone: `+zone+`}}`)
		}
	})
}

func TestAnAutoscaledObjectIsJudgedFromTheCache(t *testing.T) {
	t.Parallel()
	env := either.Get(t)
	f := newObject(t, env, deployments)
	hpa := f.autoscale(env, autoscalers)
	f.scale(hpaController, 8)
	listed, err := kubernetes.NewForConfigOrDie(env.Config).AutoscalingV2().HorizontalPodAutoscalers(f.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	var cached *unstructured.Unstructured
	f.cache = cacheOf(&cached)
	f.cache.ListAutoscalers = func(_ context.Context, _ string, into *autoscalingv2.HorizontalPodAutoscalerList) error {
		into.Items = slices.Clone(listed.Items)
		return nil
	}
	requests := f.countRequests()
	w, desired := f.writer("main", apply.ModeApply), parse(t, `spec: {replicas: 3, minReadySeconds: 1}`)
	f.must(w.Write(t.Context(), f.copy, desired))

	cached = f.get()
	requests.reset()
	f.must(w.Write(t.Context(), f.copy, desired))
	assert.Empty(t, requests.all())

	hpa.delete()
	listed.Items = nil
	f.must(w.Write(t.Context(), f.copy, desired))
	f.requireSpec("replicas", 3)
	assert.Len(t, requests.writes(), 1)
}
