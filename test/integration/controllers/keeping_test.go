package controllers

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/truescale/truescale/test/integration/framework"
)

func TestHelmSwitchesAutoscalingOnWithNoDip(t *testing.T) {
	t.Parallel()
	for name, binary := range map[string]func(testing.TB) string{"Helm 3": framework.Helm3, "Helm 4": framework.Helm4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env, home := cluster.Get(t), t.TempDir()
			s := newSite(t, env.Config)
			helm := func(args ...string) framework.Exit {
				cmd := exec.CommandContext(t.Context(), binary(t), append(args, "-n", s.namespace)...)
				cmd.Dir, cmd.Env = home, []string{"KUBECONFIG=" + env.Kubeconfig, "HOME=" + home}
				exit := framework.Run(t, cmd)
				require.Zero(t, exit.Code, exit.Stderr)
				return exit
			}
			deploy := func(values string) framework.Exit {
				return helm("upgrade", "--install", "web", "./web", "--disable-openapi-validation", "--set", "nodeSelector.site=none,"+values)
			}
			helm("create", "web")
			deploy("replicaCount=4")
			deployments := s.client.AppsV1().Deployments(s.namespace)
			installed, err := deployments.Get(t.Context(), "web", metav1.GetOptions{})
			require.NoError(t, err)
			changes, err := deployments.Watch(t.Context(), metav1.ListOptions{ResourceVersion: installed.ResourceVersion, TimeoutSeconds: new(int64(framework.Patience.Seconds()))})
			require.NoError(t, err)
			defer changes.Stop()

			upgrade := deploy("autoscaling.enabled=true,autoscaling.minReplicas=2")
			assert.Contains(t, upgrade.Stderr, "spec.replicas stays at 4")
			// With no metrics, only a higher minimum makes the autoscaler show that it is in charge.
			deploy("autoscaling.enabled=true,autoscaling.minReplicas=5")
			for change := range changes.ResultChan() {
				replicas := *change.Object.(*appsv1.Deployment).Spec.Replicas
				require.GreaterOrEqual(t, replicas, int32(4))
				if replicas == 5 {
					return
				}
			}
			t.Fatal("the watch ended before the autoscaler had scaled")
		})
	}
}

// In a labelled namespace the Deployment controller is a deployer like any other, and must still be able to
// take a ReplicaSet down.
func TestTheLabelLeavesAReplicaSetToItsDeployment(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Get(t).Config)
	_, err := s.client.CoreV1().Namespaces().Patch(t.Context(), s.namespace, types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"truescale/autoscaler-wins":"true"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.addDeployment("web", 2)
	replicaSets := s.client.AppsV1().ReplicaSets(s.namespace)
	var name string
	awaitTwo := func(c *assert.CollectT) {
		list, err := replicaSets.List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		require.Len(c, list.Items, 1)
		name = list.Items[0].Name
		assert.EqualValues(c, 2, *list.Items[0].Spec.Replicas)
	}
	framework.Eventually(t, awaitTwo)

	_, err = replicaSets.Patch(t.Context(), name, types.MergePatchType, []byte(`{"spec":{"replicas":5}}`), metav1.PatchOptions{}, "scale")
	require.NoError(t, err)
	framework.Eventually(t, awaitTwo)
}
