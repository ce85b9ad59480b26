package replicacount

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// pools has the count in a map's atomic value in v1, in a plain struct in v2, and no scale subresource in v3.
const pools = `
spec:
  group: example.com
  conversion: {strategy: %s}
  versions:
  - name: v1
    subresources: {scale: {specReplicasPath: .spec.pools.main.size}}
    schema:
      openAPIV3Schema:
        properties:
          status: {additionalProperties: true}
          spec: {properties: {pools: {additionalProperties: {x-kubernetes-map-type: atomic}}}}
  - name: v2
    subresources: {scale: {specReplicasPath: .spec.workers.count}}
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              image: {default: app}
              workers: {properties: {count: {default: 1}, zone: {}, disk: {default: {}}}}
  - name: v3
`

func poolField(t *testing.T, strategy, version string) Field {
	var content map[string]any
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, pools, strategy), &content))
	var definition Definition
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(content, &definition))
	field, scalable := definition.Field(version)
	require.True(t, scalable)
	return field
}

func TestADefinitionSaysWhereTheCountIs(t *testing.T) {
	assert.Equal(t, Field{Path: SplitPath(".spec.pools.main.size"), Unit: SplitPath(".spec.pools.main")}, poolField(t, "None", "v1"))
	count := SplitPath(".spec.workers.count")
	assert.Equal(t, Field{Path: count, Unit: count, Defaulted: [][]string{SplitPath(".spec.workers.disk")}}, poolField(t, "None", "v2"))
	assert.Equal(t, SplitPath(".spec.pools.main.size"), poolField(t, "None", "v3").Path)
	_, scalable := (&Definition{}).Field("v1")
	assert.False(t, scalable)
}

func TestOwners(t *testing.T) {
	entry := func(manager, subresource, version, spec string) metav1.ManagedFieldsEntry {
		e := metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource, APIVersion: "example.com/" + version}
		require.NoError(t, json.Unmarshal([]byte(`{"f:metadata":{"f:labels":{}},"f:spec":`+spec+`}`), &e.FieldsV1))
		return e
	}
	type entries = []metav1.ManagedFieldsEntry
	const count, image, both = `{"f:workers":{".":{},"f:count":{}}}`, `{"f:image":{}}`, `{"f:image":{},"f:workers":{"f:count":{}}}`
	const pool, partOfPool = `{"f:pools":{"f:main":{}}}`, `{"f:pools":{"f:main":{"f:zone":{}}}}`
	plain, atomic, converted := poolField(t, "None", "v2"), poolField(t, "None", "v1"), poolField(t, "Webhook", "v2")

	for name, test := range map[string]struct {
		field   Field
		entries entries
		// want says of each owner whether it is a scaler.
		want map[string]bool
	}{
		"a deployer":                  {plain, entries{entry("a", "", "v2", both), entry("b", "", "v2", image)}, map[string]bool{"a": false}},
		"through /scale":              {plain, entries{entry("a", "scale", "v2", count), entry("a", "", "v2", image)}, map[string]bool{"a": true}},
		"the count alone":             {plain, entries{entry("a", "", "v2", count)}, map[string]bool{"a": true}},
		"a new struct's defaults":     {plain, entries{entry("a", "", "v2", `{"f:workers":{".":{},"f:count":{},"f:disk":{".":{},"f:size":{}}}}`)}, map[string]bool{"a": true}},
		"more than its defaults":      {plain, entries{entry("a", "", "v2", `{"f:workers":{".":{},"f:count":{},"f:zone":{}}}`)}, map[string]bool{"a": false}},
		"a changed default":           {plain, entries{entry("a", "", "v2", `{"f:workers":{"f:count":{},"f:disk":{}}}`)}, map[string]bool{"a": false}},
		"a deployer with two entries": {plain, entries{entry("a", "", "v2", count), entry("a", "", "v3", image)}, map[string]bool{"a": false}},
		"a deploy tool":               {plain, entries{entry("helm", "", "v2", count)}, map[string]bool{"helm": false}},
		"an atomic struct":            {atomic, entries{entry("a", "", "v1", pool), entry("b", "", "v1", pool), entry("b", "", "v2", image)}, map[string]bool{"a": true, "b": false}},
		"a struct that became atomic": {atomic, entries{entry("a", "", "v1", partOfPool)}, map[string]bool{"a": false}},
		"another version's count":     {converted, entries{entry("a", "scale", "v1", pool)}, map[string]bool{"a": true}},
		"another version's own field": {plain, entries{entry("a", "scale", "v1", pool)}, map[string]bool{}},
	} {
		t.Run(name, func(t *testing.T) {
			owners, err := test.field.Owners(test.entries)
			require.NoError(t, err)
			got := map[string]bool{}
			for _, o := range owners {
				got[o.Entry.Manager] = o.Scaler
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestTargets(t *testing.T) {
	type target = autoscalingv2.CrossVersionObjectReference
	scaledObject := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {scaleTargetRef: {name: web}}`), &scaledObject.Object))
	for reference, want := range map[target]bool{
		{APIVersion: "apps/v1beta2", Kind: "Deployment", Name: "web"}:   true,
		{APIVersion: "apps/v1", Kind: "deployment", Name: "web"}:        true,
		{APIVersion: "apps/v1", Kind: "DEPLOYMENT", Name: "web"}:        false,
		{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web"}:       false,
		{APIVersion: "apps/v1", Kind: "Deployment", Name: "other"}:      false,
		{APIVersion: "example.com/v1", Kind: "Deployment", Name: "web"}: false,
		ScaledObjectTarget(scaledObject):                                true,
	} {
		assert.Equal(t, want, Targets(reference, schema.GroupKind{Group: "apps", Kind: "Deployment"}, "web"), "%v", reference)
	}
}
