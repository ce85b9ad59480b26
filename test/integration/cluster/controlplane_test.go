package cluster

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/test/integration/framework"
)

// TestSlowRollingSwap follows docs/runbook.md: ours joins a stock server on one etcd, and is rolled back.
func TestSlowRollingSwap(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	first, err := framework.NewServer(t.Context(), framework.ServerOptions{Stock: true})
	require.NoError(t, err)
	plane := first.Plane
	t.Cleanup(func() { _ = plane.Stop() }) // Its result is checked below.

	// No controller makes service accounts here, and a pod is admitted all the same.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "kept"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}}
	_, err = kubernetes.NewForConfigOrDie(plane.APIServer.Config).CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)

	killed := plane.Etcd.PID()
	plane.Etcd.Kill()
	require.NoError(t, plane.Etcd.Restart(t.Context()))
	assert.NotEqual(t, killed, plane.Etcd.PID())

	second := framework.StartServer(t, framework.ServerOptions{Beside: first})
	client := kubernetes.NewForConfigOrDie(second.Config)
	serves := func(version string) {
		framework.Eventually(t, func(c *assert.CollectT) {
			info, err := client.ServerVersion()
			require.NoError(c, err)
			assert.Regexp(c, version, info.GitVersion)
			_, err = client.CoreV1().Pods("default").Get(t.Context(), "kept", metav1.GetOptions{})
			assert.NoError(c, err)
		})
	}
	serves(`\+truescale`)
	second.SwapFor(t, framework.ServerOptions{Stock: true})
	serves(`^v1\.[^+]+$`)

	// The control plane stopped the other processes itself, so it reports only this one as a crash.
	require.NoError(t, syscall.Kill(second.PID(), syscall.SIGKILL))
	<-plane.Crashed()
	require.ErrorContains(t, plane.Stop(), "kube-apiserver-2 exited unexpectedly (signal: killed)")
	assert.NoDirExists(t, plane.Dir())
}
