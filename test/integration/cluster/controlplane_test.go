package cluster

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/controlplane"
)

// TestRollingSwap follows docs/install.md: ours joins a stock server on one etcd, and is rolled back.
func TestRollingSwap(t *testing.T) {
	t.Parallel()
	stock := controlplane.Command{Path: program(t, build.StockAPIServer)}
	plane, err := controlplane.Start(t.Context(), controlplane.Options{Etcd: controlplane.Command{Path: program(t, build.Etcd)}, APIServer: stock})
	require.NoError(t, err)
	t.Cleanup(func() { _ = plane.Stop() }) // Its result is checked below.

	// No controller makes service accounts here, and a pod is admitted all the same.
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "kept"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}}
	_, err = kubernetes.NewForConfigOrDie(plane.APIServer.Config).CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)

	killed := plane.Etcd.PID()
	plane.Etcd.Kill()
	require.NoError(t, plane.Etcd.Restart(t.Context()))
	assert.NotEqual(t, killed, plane.Etcd.PID())

	second, err := plane.AddAPIServer(t.Context(), controlplane.Command{Path: program(t, build.APIServer)})
	require.NoError(t, err)
	client := kubernetes.NewForConfigOrDie(second.Config)
	serves := func(version string) {
		eventually(t, func(c *assert.CollectT) {
			info, err := client.ServerVersion()
			require.NoError(c, err)
			assert.Regexp(c, version, info.GitVersion)
			_, err = client.CoreV1().Pods("default").Get(t.Context(), "kept", metav1.GetOptions{})
			assert.NoError(c, err)
		})
	}
	serves(`\+truescale`)
	require.NoError(t, second.Swap(t.Context(), stock))
	serves(`^v1\.[^+]+$`)

	// Only this end was not asked for, so only it is reported.
	require.NoError(t, syscall.Kill(second.PID(), syscall.SIGKILL))
	<-plane.Crashed()
	require.ErrorContains(t, plane.Stop(), "kube-apiserver-2 exited unexpectedly (signal: killed)")
	assert.NoDirExists(t, plane.Dir())
}
