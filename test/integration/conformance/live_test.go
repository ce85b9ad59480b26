package conformance

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestSlowOnALiveCluster(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	// At their default rate, controllers would come too late for most objects.
	env := framework.Start(t, testenv.Options{Controllers: true, Nodes: 1, ControllerManagerFlags: []string{"--kube-api-qps=500", "--kube-api-burst=500"}})
	client := kubernetes.NewForConfigOrDie(env.Config)
	seen := watchCluster(t, client)

	t.Run("controllers cause no difference, and no pod is made", func(t *testing.T) {
		run := check(t, env.Kubeconfig, "--seed 3 -o json --rows 6,17,18,32,34 --histories 16")

		require.Equal(t, 0, run.Code, "%s%s", run.Stderr, run.Stdout)
		assert.Positive(t, seen.statusWrites.Load(), "no controller wrote during the check")
		assert.Positive(t, seen.annotations.Load(), "nothing was annotated during the check")
		assert.Zero(t, seen.pods.Load())
		assert.Empty(t, belongings(t, env, reportOf(t, run).Namespace))
	})

	t.Run("a pod that admission lets in is never scheduled", func(t *testing.T) {
		namespace := framework.Namespace(t, env)
		_, err := client.CoreV1().ServiceAccounts(namespace).Create(t.Context(),
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "none"}}, metav1.CreateOptions{})
		require.NoError(t, err)
		writer, err := workload.NewClient(env.Config)
		require.NoError(t, err)
		_, err = writer.Object(workload.Ref{Kind: workload.ReplicaSet, Namespace: namespace, Name: "web"}).
			Do(t.Context(), workload.Manifest("gitops", workload.Replicas(1)))
		require.NoError(t, err)

		framework.Eventually(t, func(c *assert.CollectT) {
			pods, err := client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
			require.NoError(c, err)
			require.Len(c, pods.Items, 1)
			require.Len(c, pods.Items[0].Status.Conditions, 1)
			assert.Equal(c, corev1.PodReasonSchedulingGated, pods.Items[0].Status.Conditions[0].Reason)
			assert.Empty(c, pods.Items[0].Spec.NodeName)
		})
	})
}

type sightings struct{ pods, statusWrites, annotations atomic.Int64 }

// watchCluster counts pods and controllers' writes. It also annotates every new
// Deployment, as many add-ons do, which raises its generation.
func watchCluster(t *testing.T, client kubernetes.Interface) *sightings {
	t.Helper()
	var seen sightings
	factory := informers.NewSharedInformerFactory(client, 0)
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { seen.pods.Add(1) },
	})
	require.NoError(t, err)
	_, err = factory.Apps().V1().Deployments().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			deployment := object.(*appsv1.Deployment)
			_, err := client.AppsV1().Deployments(deployment.Namespace).Patch(t.Context(), deployment.Name, types.MergePatchType,
				[]byte(`{"metadata":{"annotations":{"example.com/seen":"yes"}}}`), metav1.PatchOptions{FieldManager: "add-on"})
			if err == nil {
				seen.annotations.Add(1)
			}
		},
		UpdateFunc: func(before, after any) {
			if before.(*appsv1.Deployment).Status.ObservedGeneration != after.(*appsv1.Deployment).Status.ObservedGeneration {
				seen.statusWrites.Add(1)
			}
		},
	})
	require.NoError(t, err)
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	factory.WaitForCacheSync(t.Context().Done())
	return &seen
}
