package custom

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/common"
	"sigs.k8s.io/yaml"
)

const constrainedSchema = `
type: object
properties:
  kind: {type: string, enum: [Pool]}
  status: {type: object, properties: {phase: {type: string, maxLength: 2}}}
  spec:
    type: object
    required: [mode]
    maxProperties: 5
    anyOf:
    - properties: {replicas: {maximum: 3}}
    - {required: [note], properties: {note: {minLength: 1}}}
    properties:
      replicas: {type: integer, maximum: 5}
      mode: {type: string, enum: [a]}
      note: {type: string, maxLength: 2, nullable: true}
      open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer}}}
      tags: {type: array, items: {type: string, maxLength: 2}}
      items:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, required: [name], properties: {name: {type: string}, value: {type: integer}}}
`

// fieldValues are valid and invalid values, as JSON. Unknown fields and duplicate keys never count as
// unchanged, so their errors are not dropped.
var fieldValues = []struct {
	parent, name string
	values       []string
}{
	{"spec", "replicas", []string{`0`, `2`, `4`, `9`}},
	{"spec", "mode", []string{`"a"`, `"b"`}},
	{"spec", "note", []string{`""`, `"ok"`, `"long"`, `null`}},
	{"spec", "open", []string{`{"size":1}`, `{"size":"x"}`, `{"size":"x","unknown":1}`}},
	{"spec", "tags", []string{`[]`, `["ok"]`, `["long"]`}},
	{"spec", "items", []string{`[{"name":"a"}]`, `[{"name":"a","value":"x"}]`, `[{"name":"a"},{"name":"a","value":"x"}]`}},
	{"status", "phase", []string{`"ok"`, `"long"`}},
}

// redraw gives the ith of fieldValues a random value, or removes it.
func redraw(t *testing.T, random *rand.Rand, object map[string]any, i int) {
	field := fieldValues[i]
	parent, _ := object[field.parent].(map[string]any)
	choice := random.IntN(len(field.values) + 1)
	if choice == len(field.values) {
		delete(parent, field.name)
		return
	}
	if parent == nil {
		parent = map[string]any{}
		object[field.parent] = parent
	}
	var value any
	require.NoError(t, utiljson.Unmarshal([]byte(field.values[choice]), &value))
	parent[field.name] = value
}

func TestScaleValidatorFindsTheSameErrors(t *testing.T) {
	d := definition{crd: &apiextensionsv1.CustomResourceDefinition{}}
	d.version.Schema = &apiextensionsv1.CustomResourceValidation{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(constrainedSchema), &d.version.Schema.OpenAPIV3Schema))
	schema, err := d.schema()
	require.NoError(t, err)
	whole, _, err := validation.NewSchemaValidator(schema.properties)
	require.NoError(t, err)
	ours, err := newScaleValidator(schema.properties, []string{"spec", "replicas"})
	require.NoError(t, err)

	errorsOf := func(validator validation.SchemaValidator, next, live map[string]any) (messages []string) {
		correlation := common.NewCorrelatedObject(next, live, &model.Structural{Structural: schema.structural})
		for _, err := range validation.ValidateCustomResourceUpdate(nil, next, live, validator, validation.WithRatcheting(correlation)) {
			messages = append(messages, err.Error())
		}
		return messages
	}

	const updates = 3000
	random, refused := rand.New(rand.NewPCG(1, 1)), 0
	for range updates {
		live := map[string]any{"kind": "Pool"}
		if random.IntN(8) == 0 {
			live["kind"] = "Other"
		}
		if random.IntN(8) > 0 {
			live["spec"] = map[string]any{"mode": "a"}
		}
		for range random.IntN(2 * len(fieldValues)) {
			redraw(t, random, live, random.IntN(len(fieldValues)))
		}
		next := runtime.DeepCopyJSON(live)
		redraw(t, random, next, 0)
		if random.IntN(4) == 0 {
			// Defaulting may change another field along with the count.
			redraw(t, random, next, random.IntN(len(fieldValues)))
		}

		want := errorsOf(whole, next, live)
		require.ElementsMatch(t, want, errorsOf(ours, next, live), "from %v to %v", live, next)
		if len(want) > 0 {
			refused++
		}
	}
	assert.InDelta(t, updates/2, refused, updates/4, "the updates should be a mix of valid and invalid ones")
}
