package cluster

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// TestSlowRollingSwap follows docs/operating.md: ours joins a stock server on one etcd, and is rolled back.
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

	// Each server takes up the count and the owners that the other has stored.
	web := framework.Target{Kind: workload.Deployment, Namespace: "default", Name: "web"}
	deploy := web.Apply("gitops", "none", new(int32(3)))
	scale := func(writer, reader *framework.Server, manager string, count int32) {
		t.Helper()
		writer.Must(t, web.Scale(manager, framework.JSON, fmt.Sprint(count)))
		assert.Contains(t, reader.Must(t, framework.Get(web.ScalePath())), fmt.Sprintf(`"spec":{"replicas":%d}`, count))
		assert.Contains(t, reader.Expect(t, http.StatusConflict, deploy).Body, fmt.Sprintf(`conflict with \"%s\" with subresource \"scale\"`, manager))
	}
	first.Must(t, deploy)
	scale(first, second, "through-stock", 5)
	scale(second, first, "through-ours", 6)
	// Only ours records who scales to 0, and stock honours that record.
	second.Must(t, web.Scale("stop", framework.JSON, "0"))

	second.SwapFor(t, framework.ServerOptions{Stock: true})
	serves(`^v1\.[^+]+$`)
	assert.Contains(t, second.Expect(t, http.StatusConflict, deploy).Body, `conflict with \"stop\"`)
	scale(second, first, "after-rollback", 7)

	// The control plane stopped the other processes itself, so it reports only this one as a crash.
	require.NoError(t, syscall.Kill(second.PID(), syscall.SIGKILL))
	<-plane.Crashed()
	require.ErrorContains(t, plane.Stop(), "kube-apiserver-2 exited unexpectedly (signal: killed)")
	assert.NoDirExists(t, plane.Dir())
}
