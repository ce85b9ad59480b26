package disruption

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
	"k8s.io/kubernetes/pkg/features"
)

func TestPDBCountsThePodsOfADaemonSet(t *testing.T) {
	featuregatetesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, features.DaemonSetScale, true)
	ctx, cancel := context.WithCancel(t.Context())
	server, controller, informers, client, _, _ := setup(ctx, t)
	defer server.TearDownFn()
	defer cancel()

	const namespace = "agents"
	createNs(ctx, t, namespace, client)
	labels := map[string]string{"app": "agent"}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	daemonSets, pdbs := client.AppsV1().DaemonSets(namespace), client.PolicyV1().PodDisruptionBudgets(namespace)

	ds, err := daemonSets.Create(ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "agent"},
		Spec: appsv1.DaemonSetSpec{Selector: selector, Template: v1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "agent", Image: "agent"}}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = daemonSets.Patch(ctx, ds.Name, types.MergePatchType, []byte(`{"spec": {"replicas": 5}}`), metav1.PatchOptions{}, "scale")
	require.True(t, apierrors.IsMethodNotSupported(err), "expected 405, got %v", err)

	for i := range 3 {
		pod, err := client.CoreV1().Pods(namespace).Create(ctx, &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				GenerateName: "agent-", Labels: labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))},
			},
			Spec: v1.PodSpec{NodeName: fmt.Sprint("node-", i), Containers: ds.Spec.Template.Spec.Containers},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		addPodConditionReady(pod)
		_, err = client.CoreV1().Pods(namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
	informers.Start(ctx.Done())
	go controller.Run(ctx, 1)

	for i, step := range []struct {
		status            appsv1.DaemonSetStatus
		expected, allowed int32
		reason            string
	}{
		{reason: policyv1.SyncFailedReason},
		{status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 3}, expected: 3, allowed: 1, reason: policyv1.SufficientPodsReason},
		{status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, NumberMisscheduled: 2}, expected: 4, reason: policyv1.InsufficientPodsReason},
	} {
		ds.Status = step.status
		ds, err = daemonSets.UpdateStatus(ctx, ds, metav1.UpdateOptions{})
		require.NoError(t, err)
		// A new budget is computed at once.
		name := fmt.Sprint("agent-", i)
		_, err = pdbs.Create(ctx, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			pdb, err := pdbs.Get(ctx, name, metav1.GetOptions{})
			require.NoError(t, err)
			require.Len(t, pdb.Status.Conditions, 1)
			assert.Equal(t, step.reason, pdb.Status.Conditions[0].Reason)
			assert.Equal(t, step.expected, pdb.Status.ExpectedPods)
			assert.Equal(t, step.allowed, pdb.Status.DisruptionsAllowed)
		}, wait.ForeverTestTimeout, 100*time.Millisecond)
	}
}
