package scale

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	poolsCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: pools, kind: Pool}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

	capPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: cap}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [UPDATE], resources: [pools/scale]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "replace", path: "/spec/replicas", value: 7}]'}`

	capBinding = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: cap}
spec: {policyName: cap}`
)

func TestAMutatingPolicyPatchesTheScaleOfACustomResource(t *testing.T) {
	clientSet, tearDown := setupWithOptions(t, nil, nil)
	defer tearDown()
	client := clientSet.Discovery().RESTClient()
	create := func(path, manifest string) error {
		return client.Post().AbsPath(path).SetHeader("Content-Type", runtime.ContentTypeYAML).Body([]byte(manifest)).Do(t.Context()).Error()
	}
	require.NoError(t, create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", poolsCRD))
	require.NoError(t, create("/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies", capPolicy))
	require.NoError(t, create("/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings", capBinding))

	// It takes a moment until the kind is served, and until the policy is in force.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, create("/apis/example.com/v1/pools", "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: web}\nspec: {replicas: 3}"))
	}, wait.ForeverTestTimeout, 100*time.Millisecond)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		scale, err := client.Patch(types.MergePatchType).AbsPath("/apis/example.com/v1/pools/web/scale").Body([]byte(`{"spec": {"replicas": 100}}`)).DoRaw(t.Context())
		require.NoError(c, err, string(scale))
		assert.Contains(c, string(scale), `"spec":{"replicas":7}`)
	}, wait.ForeverTestTimeout, 100*time.Millisecond)
}
