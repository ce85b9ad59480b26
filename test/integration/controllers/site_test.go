package controllers

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	// siteLabel ties a site's pods to its nodes, and budgetLabel a pod to its budget.
	siteLabel   = "site"
	budgetLabel = "budget"

	testManager = "test"
)

// site is a namespace with nodes of its own, so that tests in one cluster can add, taint and remove
// nodes without affecting each other.
type site struct {
	t         *testing.T
	config    *rest.Config
	client    kubernetes.Interface
	namespace string
}

func newSite(t *testing.T, config *rest.Config) *site {
	t.Helper()
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	return &site{t: t, config: config, client: client, namespace: framework.Namespace(t, &testenv.Environment{Config: config})}
}

func (s *site) node(number int) string {
	return fmt.Sprintf("%s-%d", s.namespace, number)
}

func (s *site) addNode(number int) {
	s.t.Helper()
	_, err := s.client.CoreV1().Nodes().Create(s.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name:   s.node(number),
		Labels: map[string]string{testenv.SimulatedLabel: "true", siteLabel: s.namespace},
		// An evicted pod stays terminating, so its DaemonSet's replica count stays as it was.
		Annotations: map[string]string{testenv.TerminationDelayAnnotation: "1h"},
	}}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s *site) taintNode(number int) {
	s.t.Helper()
	nodes := s.client.CoreV1().Nodes()
	require.NoError(s.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(s.t.Context(), s.node(number), metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "maintenance", Effect: corev1.TaintEffectNoSchedule})
		_, err = nodes.Update(s.t.Context(), node, metav1.UpdateOptions{})
		return err
	}))
}

func (s *site) deleteNode(number int) {
	s.t.Helper()
	require.NoError(s.t, s.client.CoreV1().Nodes().Delete(s.t.Context(), s.node(number), metav1.DeleteOptions{}))
}

// removeNode deletes the node and then its pods.
func (s *site) removeNode(number int) {
	s.t.Helper()
	s.deleteNode(number)
	s.collectPods(number)
}

// collectPods deletes the pods of a deleted node, as the pod garbage collector would a minute later.
func (s *site) collectPods(number int) {
	s.t.Helper()
	require.NoError(s.t, s.client.CoreV1().Pods(s.namespace).DeleteCollection(s.t.Context(),
		metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}, metav1.ListOptions{FieldSelector: "spec.nodeName=" + s.node(number)}))
}

// blockNewPods returns once a quota refuses every new pod.
func (s *site) blockNewPods() {
	s.t.Helper()
	quota := coreapply.ResourceQuota("no-pods", s.namespace).
		WithSpec(coreapply.ResourceQuotaSpec().WithHard(corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}))
	_, err := s.client.CoreV1().ResourceQuotas(s.namespace).Apply(s.t.Context(), quota, metav1.ApplyOptions{FieldManager: testManager})
	require.NoError(s.t, err)

	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: s.podTemplate("", "").Spec}
	framework.Eventually(s.t, func(c *assert.CollectT) {
		_, err := s.client.CoreV1().Pods(s.namespace).Create(s.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		assert.ErrorContains(c, err, "exceeded quota")
	})
}

// podTemplate is for a workload of the given kind whose pods fall under the budget.
func (s *site) podTemplate(kind, budget string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"kind": kind, budgetLabel: budget}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{siteLabel: s.namespace},
			Containers:   []corev1.Container{{Name: "main", Image: "pause"}},
		},
	}
}

// addDaemonSet adds a DaemonSet whose pods fall under the budget of the same name.
func (s *site) addDaemonSet(name string) {
	s.t.Helper()
	template := s.podTemplate("daemonset", name)
	_, err := s.client.AppsV1().DaemonSets(s.namespace).Create(s.t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DaemonSetSpec{Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// addDeployment adds a Deployment whose pods fall under the budget of the same name.
func (s *site) addDeployment(name string, replicas int32) {
	s.t.Helper()
	template := s.podTemplate("deployment", name)
	_, err := s.client.AppsV1().Deployments(s.namespace).Create(s.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: metav1.SetAsLabelSelector(template.Labels), Template: template},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s *site) patchDaemonSet(c require.TestingT, name, patch string) *appsv1.DaemonSet {
	ds, err := s.client.AppsV1().DaemonSets(s.namespace).Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(c, err)
	return ds
}

// awaitDaemonSet waits for the DaemonSet controller to report these numbers. It keeps changing an
// annotation, because the controller does not react to a NoSchedule taint or to a node's deletion.
func (s *site) awaitDaemonSet(name string, desired, misscheduled, ready int32) {
	s.t.Helper()
	framework.Eventually(s.t, func(c *assert.CollectT) {
		ds := s.patchDaemonSet(c, name, fmt.Sprintf(`{"metadata":{"annotations":{"wake":"%d"}}}`, time.Now().Unix()))
		assert.Equal(c, ds.Generation, ds.Status.ObservedGeneration, "observedGeneration")
		assert.Equal(c, desired, ds.Status.DesiredNumberScheduled, "desiredNumberScheduled")
		assert.Equal(c, misscheduled, ds.Status.NumberMisscheduled, "numberMisscheduled")
		assert.Equal(c, ready, ds.Status.NumberReady, "numberReady")
	})
}

// takeOverStatus leaves a settled DaemonSet's status to the test. The controller does not touch a
// DaemonSet that is being deleted, and a finalizer keeps this one, and its pods, for ever.
func (s *site) takeOverStatus(name string) {
	s.t.Helper()
	s.patchDaemonSet(s.t, name, `{"metadata":{"finalizers":["example.com/keep"]}}`)
	require.NoError(s.t, s.client.AppsV1().DaemonSets(s.namespace).Delete(s.t.Context(), name, metav1.DeleteOptions{}))
}

// setStatus replaces the status. A test calls it inside the wait for its effect, in case the
// controller was still finishing a pass when takeOverStatus returned.
func (s *site) setStatus(c require.TestingT, name string, status appsv1.DaemonSetStatus) *appsv1.DaemonSet {
	daemonSets := s.client.AppsV1().DaemonSets(s.namespace)
	ds, err := daemonSets.Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(c, err)
	ds.Status = status
	ds, err = daemonSets.UpdateStatus(s.t.Context(), ds, metav1.UpdateOptions{})
	require.NoError(c, err)
	return ds
}
