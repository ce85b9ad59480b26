package apiserver

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestPodSubresourcesOwnOnlyWhatTheyChange(t *testing.T) {
	client, closeFn := setup(t)
	defer closeFn()

	for name, test := range map[string]struct {
		// spec is that of the patch, and owned is the field set of its writer.
		subresource, spec, owned string
	}{
		"container-resources": {
			subresource: "resize",
			spec:        `"containers": [{"name": "app", "image": "a:2", "resources": {"requests": {"cpu": "200m"}}}]`,
			owned:       `{"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{"f:resources":{"f:requests":{"f:cpu":{}}}}}}}`,
		},
		"pod-resources": {
			subresource: "resize",
			spec:        `"containers": [{"name": "app", "image": "a:2"}], "resources": {"requests": {"cpu": "2"}}`,
			owned:       `{"f:spec":{"f:resources":{"f:requests":{"f:cpu":{}}}}}`,
		},
		"ephemeral-container": {
			subresource: "ephemeralcontainers",
			spec:        `"containers": [{"name": "app", "image": "a:2"}], "ephemeralContainers": [{"name": "debug", "image": "debug:1"}]`,
			owned: `{"f:spec":{"f:ephemeralContainers":{".":{},"k:{\"name\":\"debug\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},
				"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			patch := func(manager string, patchType types.PatchType, spec string, subresources ...string) *v1.Pod {
				body := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {%s}}`, name, spec)
				pod, err := client.CoreV1().Pods("default").Patch(t.Context(), name, patchType, []byte(body), metav1.PatchOptions{FieldManager: manager}, subresources...)
				require.NoError(t, err)
				return pod
			}
			patch("deployer", types.ApplyPatchType,
				`"resources": {"requests": {"cpu": "1"}}, "containers": [{"name": "app", "image": "a:1", "resources": {"requests": {"cpu": "100m"}}}]`)

			pod := patch("tool", types.StrategicMergePatchType, test.spec, test.subresource)
			require.Equal(t, "a:1", pod.Spec.Containers[0].Image)
			require.Len(t, pod.ManagedFields, 2)
			require.Contains(t, pod.ManagedFields[0].FieldsV1.GetRawString(), `"f:image"`, "the deployer keeps the image")
			require.JSONEq(t, test.owned, pod.ManagedFields[1].FieldsV1.GetRawString())
		})
	}
}
