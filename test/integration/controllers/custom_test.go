package controllers

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// Two custom resources share a budget. One has the replica count 2. The other runs 3 pods, and has no
// count in its spec. If its /scale reported 0, the budget would expect 2 pods and allow 4 evictions.
func TestBudgetCountsACustomResourceWithoutAReplicaCount(t *testing.T) {
	t.Parallel()
	s, f := newSite(t, cluster.Get(t).Config), atMost(1)
	s.addNode(1)
	s.addCustomWorkload("sized", `{"replicas":2}`, 2, f)
	s.addCustomWorkload("unsized", `{}`, 3, f)
	s.addBudget(f)

	framework.Eventually(t, func(c *assert.CollectT) { s.checkBudget(c, f, 5, 5, 1) })
	assert.EqualValues(t, 1, s.evictAll(f, false))
}

// Before its operator has reported, nothing says how many of those 3 pods there should be.
func TestBudgetRefusesWhileACustomResourceHasNoCountAtAll(t *testing.T) {
	t.Parallel()
	s, f := newSite(t, cluster.Get(t).Config), atMost(1)
	s.addNode(1)
	s.addCustomWorkload("sized", `{"replicas":2}`, 2, f)
	s.addCustomWorkload("unreported", `{}`, 3, f)
	caller, err := framework.NewCaller(s.config)
	require.NoError(t, err)
	path := framework.Target{Kind: workload.Plain, Namespace: s.namespace, Name: "unreported"}.Path()
	caller.Must(t, framework.Call{Method: http.MethodPatch, Path: path + "/status", ContentType: framework.MergePatch, Body: `{"status":null}`})
	s.addBudget(f)

	s.awaitSyncFailed(f, "has no replica count")
	assert.Zero(t, s.evictAll(f, false))
	assert.Contains(t, caller.Must(t, framework.Get(path+"/scale")), `"status":{"replicas":0`, "any other client can read the Scale")
}

// addCustomWorkload does the work of an operator: it creates the pods, and reports them in the status.
func (s *site) addCustomWorkload(name, spec string, pods int, f form) {
	s.t.Helper()
	target := framework.Target{Kind: workload.Plain, Namespace: s.namespace, Name: name}
	caller, err := framework.NewCaller(s.config)
	require.NoError(s.t, err)
	write := target.Apply(testManager, "", nil)
	write.Body = fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"spec":%s,"status":{"replicas":%d}}`,
		workload.Plain.APIVersion(""), workload.Plain.Kind, name, spec, pods)
	owner := &unstructured.Unstructured{}
	require.NoError(s.t, owner.UnmarshalJSON([]byte(caller.Must(s.t, write))))
	write.Path = target.Path() + "/status"
	caller.Must(s.t, write.With("fieldManager=operator"))

	template := s.podTemplate("custom", f.name)
	template.GenerateName = name + "-"
	template.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	for range pods {
		_, err := s.client.CoreV1().Pods(s.namespace).Create(s.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
		require.NoError(s.t, err)
	}
}
