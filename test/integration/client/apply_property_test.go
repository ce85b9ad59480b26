package client

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/test/integration/framework"
)

var histories = flag.Uint64("histories", map[bool]uint64{false: 1, true: 40}[framework.Slow()], "random histories for each kind in TestBothModesStoreTheSameObjectSweep")

const historyLength = 25

// dice write YAML from few values, so that writers often meet on a field, or agree on it.
type dice struct{ *rand.Rand }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// some joins about half of the items.
func (d dice) some(items ...string) string {
	var kept []string
	for _, item := range items {
		if d.IntN(2) == 0 {
			kept = append(kept, item)
		}
	}
	return strings.Join(kept, ", ")
}

func (d dice) number(field string) string { return field + ": " + d.oneOf("0", "1", "2") }

func (d dice) conditions() string {
	item := func(name string) string {
		return fmt.Sprintf(`{type: %s, status: "%s", %s}`, name, d.oneOf("True", "False"), d.some("reason: "+d.oneOf("A", "B")))
	}
	return "conditions: [" + d.some(item("Ready"), item("Issuing"), item("Listed")) + "]"
}

func (d dice) metadata() string {
	return "metadata: {" + d.some("labels: {"+d.some("a: "+d.oneOf(`""`, "v"), "b: v")+"}", "finalizers: [example.com/"+d.oneOf("a", "b")+"]") + "}"
}

// A subject is a kind, and what writers may want on it.
type subject struct {
	resource
	spec, status func(dice) string
	// storesZeros is false for built-in kinds. There a zero can be held without being stored, and
	// only an apply takes it from its holder, so the twins' holdings may differ in absent fields.
	storesZeros bool
}

var subjects = []subject{
	{
		resource:    widgets,
		storesZeros: true,
		spec: func(d dice) string {
			port := func(name string) string {
				return "{name: " + name + ", " + d.some(d.number("port"), "protocol: UDP") + "}"
			}
			return d.some(d.number("size"), "enabled: "+d.oneOf("true", "false"), "note: "+d.oneOf(`""`, "a"), "tier: "+d.oneOf("basic", "gold"),
				"args: ["+d.some("a", "b")+"]", "tags: ["+d.some("a", "b")+"]", "ports: ["+d.some(port("a"), port("b"))+"]",
				"limits: {"+d.some(d.number("a"), d.number("b"))+"}", "tuning: {"+d.some(d.number("low"), d.number("high"))+"}",
				"config: {"+d.some(d.number("a"), "b: {"+d.some(d.number("c"))+"}")+"}")
		},
		status: func(d dice) string { return d.some(d.number("count"), "phase: "+d.oneOf(`""`, "up"), d.conditions()) },
	},
	{
		resource: deployments,
		spec: func(d dice) string {
			container := func(name string) string {
				return fmt.Sprintf(`{name: %s, image: "web:%s", %s}`, name, d.oneOf("1", "latest"),
					d.some("args: [a]", "env: ["+d.some("{name: A, value: "+d.oneOf(`""`, "v")+"}", "{name: B}")+"]", "ports: [{containerPort: 80}]"))
			}
			return d.some(d.number("replicas"), d.number("minReadySeconds"), "paused: "+d.oneOf("true", "false"),
				"template: {spec: {containers: ["+container("web")+", "+d.some(container("sidecar"))+"], "+d.some("nodeSelector: {a: "+d.oneOf("a", "b")+"}")+"}}")
		},
		status: func(d dice) string {
			return d.some(d.number("replicas"), d.number("observedGeneration"), d.conditions())
		},
	},
}

// A move is one write of a history. It gets the library's writers in the twin's current mode.
type move struct {
	description string
	play        func(f *objectFixture, writers []*writer) error
}

func (s subject) randomMove(t *testing.T, d dice) move {
	who := d.IntN(2)
	object, status := "{"+d.some(d.metadata(), "spec: {"+s.spec(d)+"}")+"}", "status: {"+s.status(d)+"}"
	if d.IntN(2) == 0 {
		object = "spec: {" + s.spec(d) + "}"
	}
	c := condition(d.oneOf("Ready", "Issuing"), metav1.ConditionStatus(d.oneOf("True", "False")))
	library := func(description string, call func(*writer, metav1.Object) (*unstructured.Unstructured, error)) move {
		return move{fmt.Sprintf("acme-%d: %s", who, description), func(f *objectFixture, writers []*writer) error {
			_, err := call(writers[who], f.copy)
			return err
		}}
	}
	switch roll := d.IntN(14); {
	case roll < 1 && s.storesZeros:
		return library("Write with NoForce "+object, func(w *writer, obj metav1.Object) (*unstructured.Unstructured, error) {
			return w.Write(t.Context(), obj, parse(t, object), apply.NoForce())
		})
	case roll < 5:
		return library("Write "+object, func(w *writer, obj metav1.Object) (*unstructured.Unstructured, error) {
			return w.Write(t.Context(), obj, parse(t, object))
		})
	case roll < 7:
		return library("WriteStatus "+status, func(w *writer, obj metav1.Object) (*unstructured.Unstructured, error) {
			return w.WriteStatus(t.Context(), obj, parse(t, status))
		})
	case roll < 9:
		return library(fmt.Sprintf("SetCondition %s=%s", c.Type, c.Status), func(w *writer, obj metav1.Object) (*unstructured.Unstructured, error) {
			return w.SetCondition(t.Context(), obj, c)
		})
	case roll < 10:
		return library("RemoveCondition "+c.Type, func(w *writer, obj metav1.Object) (*unstructured.Unstructured, error) {
			return w.RemoveCondition(t.Context(), obj, c.Type)
		})
	}
	content, subresources := object, []string(nil)
	if d.IntN(3) == 0 {
		content, subresources = status, []string{"status"}
	}
	if who == 0 {
		return move{"gitops: apply " + content, func(f *objectFixture, _ []*writer) error {
			return f.tryApply("gitops", parse(t, content), subresources...)
		}}
	}
	return move{"editor: patch " + content, func(f *objectFixture, _ []*writer) error {
		return f.tryPatch("editor", parse(t, content), subresources...)
	}}
}

// Three twins live through one history of two controllers and two other writers. The first is
// written in apply mode, so the server does its merging. The second is written in Update mode, and
// the third switches at random. They must agree after every write.
func TestBothModesStoreTheSameObjectSweep(t *testing.T) {
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.kind, func(t *testing.T) {
			t.Parallel()
			f, writers := newObject(t, either.Get(t), s.resource), map[apply.Mode][]*writer{}
			for _, mode := range modes {
				writers[mode] = []*writer{f.writer("0", mode), f.writer("1", mode)}
				// WriteStatus goes by how its Manager has set each type of condition, so all must know the same.
				for _, w := range writers[mode] {
					f.must(w.WriteStatus(t.Context(), f.copy, parse(t, `status: {conditions: [{type: Listed, status: "True"}]}`)))
					f.must(w.SetCondition(t.Context(), f.copy, condition("Ready", metav1.ConditionTrue)))
					f.must(w.SetCondition(t.Context(), f.copy, condition("Issuing", metav1.ConditionTrue)))
				}
			}
			for seed := range *histories {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { s.playHistory(t, dice{rand.New(rand.NewPCG(seed, 0))}, writers) })
			}
		})
	}
}

func (s subject) playHistory(t *testing.T, d dice, writers map[apply.Mode][]*writer) {
	twins := make([]*objectFixture, 3)
	for i := range twins {
		twins[i] = newObject(t, either.Get(t), s.resource)
	}
	var log []string
	refused := 0
	for range historyLength {
		m, twinModes := s.randomMove(t, d), []apply.Mode{apply.ModeApply, apply.ModeUpdate, modes[d.IntN(2)]}
		log = append(log, fmt.Sprintf("[%s] %s", twinModes[2], m.description))

		wantErr := m.play(twins[0], writers[twinModes[0]])
		want := s.stateOf(t, twins[0].get())
		for i := 1; i < len(twins); i++ {
			err := m.play(twins[i], writers[twinModes[i]])
			require.Equal(t, wantErr == nil, err == nil, "twin 0: %v\ntwin %d: %v\n%s", wantErr, i, err, strings.Join(log, "\n"))
			require.Equal(t, want, s.stateOf(t, twins[i].get()), "twin %d after:\n%s", i, strings.Join(log, "\n"))
		}
		if wantErr != nil {
			log[len(log)-1] += fmt.Sprint(" (refused: ", wantErr, ")")
			refused++
		}
	}
	require.Less(t, refused, historyLength/2, "refusals prove little:\n%s", strings.Join(log, "\n"))
}

// state is what must not depend on the mode: the object with its generation, and the fields that
// each controller holds.
type state struct {
	Object   map[string]any
	Holdings map[string]string
}

func (s subject) stateOf(t *testing.T, obj *unstructured.Unstructured) state {
	sets, holdings := map[string]*fieldpath.Set{}, map[string]string{}
	for _, entry := range obj.GetManagedFields() {
		holder, fields := entry.Manager+"/"+entry.Subresource, fieldpath.NewSet()
		require.NoError(t, fields.FromJSON(entry.FieldsV1.GetRawReader()))
		// No kind stores empty labels, so a claim on them is like one on a zero of a built-in kind.
		if fields = fields.Difference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "labels"))); fields.Empty() {
			continue
		}
		if sets[holder] != nil {
			fields = fields.Union(sets[holder])
		}
		sets[holder], holdings[holder] = fields, fields.String()
	}
	for _, field := range []string{"name", "uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	if !s.storesZeros {
		clear(holdings)
	}
	return state{obj.Object, holdings}
}
