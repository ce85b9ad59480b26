package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// hostAddress is from a range that is kept for documentation. kubeadm refuses a loopback address.
const hostAddress = "192.0.2.10"

// With the version and the container runtime given, kubeadm looks for neither.
const kubeadmConfig = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ` + hostAddress + `}
nodeRegistration: {name: control-plane, criSocket: "unix:///no-container-runtime"}
patches: {directory: %q}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
`

// host is a control plane node. Its folder holds kubeadm and what "make image" wrote, and is the root
// folder that kubeadm sees. The test plays the part of the kubelet and the container runtime.
type host struct {
	t   *testing.T
	dir string
}

func (h host) path(name string) string { return filepath.Join(h.dir, name) }

func (h host) runControlPlane() {
	t := h.t
	require.Equal(t, 1, os.Getpid(), "this half of the test must run in namespaces of its own")
	framework.Succeed(t, exec.Command("ip", "link", "set", "lo", "up"))
	framework.Succeed(t, exec.Command("ip", "address", "add", hostAddress+"/32", "dev", "lo"))
	h.configure("")
	h.kubeadm("certs", "all")
	h.kubeadm("kubeconfig", "super-admin")
	h.kubeadm("etcd", "local")
	h.kubeadm("control-plane", "apiserver")
	stock := h.staticPod("kube-apiserver")
	h.configure("/patches")
	h.kubeadm("control-plane", "apiserver")
	pod := h.staticPod("kube-apiserver")

	name, image := unpackImage(t, h.path("kube-apiserver.tar"), h.path("container"))
	require.NotEqual(t, name, stock.Spec.Containers[0].Image)
	stock.Spec.Containers[0].Image = name
	require.Equal(t, stock, pod, "the patch changes the image and nothing else")

	h.startEtcd()
	server := h.startContainer(pod, image.Env)
	kubeconfig := h.path("etc/kubernetes/super-admin.conf")
	admin, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)

	// The kubelet's probes carry no credentials.
	anonymous := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(admin))
	container := pod.Spec.Containers[0]
	require.Equal(t, "/readyz", container.ReadinessProbe.HTTPGet.Path)
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		framework.Await(t, probe.HTTPGet.Path, func() bool {
			require.False(t, server.hasExited(), "the server has exited")
			return anonymous.RESTClient().Get().AbsPath(probe.HTTPGet.Path).Do(t.Context()).Error() == nil
		})
	}
	version, err := anonymous.ServerVersion()
	require.NoError(t, err)
	assert.Equal(t, kubernetesVersion(t)+"+truescale."+product.Version, version.GitVersion)

	check := exec.CommandContext(t.Context(), framework.Program(t, build.Truescale), "check", "--cluster-scoped", "--histories=20", "--seed=1")
	check.Env = []string{"KUBECONFIG=" + kubeconfig}
	t.Log(framework.Succeed(t, check))
}

// configure names the folder of patches in kubeadm's configuration, beside which kubeadm refuses --patches.
func (h host) configure(patches string) {
	require.NoError(h.t, os.WriteFile(h.path("kubeadm.yaml"), fmt.Appendf(nil, kubeadmConfig, patches, kubernetesVersion(h.t)), 0o600))
}

func (h host) kubeadm(phase ...string) {
	cmd := exec.CommandContext(h.t.Context(), h.path("kubeadm"), slices.Concat([]string{"init", "phase"}, phase, []string{"--rootfs", h.dir, "--config=/kubeadm.yaml"})...)
	cmd.Env = []string{"KUBECONFIG=/etc/kubernetes/super-admin.conf"}
	framework.Succeed(h.t, cmd)
}

func (h host) staticPod(name string) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(h.t, yaml.UnmarshalStrict(read(h.t, h.path("etc/kubernetes/manifests/"+name+".yaml")), pod))
	return pod
}

// startEtcd runs our build of etcd with the flags of kubeadm's manifest.
func (h host) startEtcd() {
	var flags []string
	for _, flag := range h.staticPod("etcd").Spec.Containers[0].Command[1:] {
		flags = append(flags, strings.Replace(flag, "=/", "="+h.dir+"/", 1))
	}
	startSession(h.t, "env", slices.Concat([]string{"--ignore-environment", framework.Program(h.t, programs.Etcd)}, flags)...)
}

// startContainer runs the pod's command in the unpacked image. It sees only the image, the pod's volumes and /proc.
func (h host) startContainer(pod *corev1.Pod, env []string) *session {
	rootfs, container := h.path("container"), pod.Spec.Containers[0]
	mount := func(source, target, kind string, flags uintptr) {
		require.NoError(h.t, os.MkdirAll(filepath.Join(rootfs, target), 0o755))
		require.NoError(h.t, syscall.Mount(source, filepath.Join(rootfs, target), kind, flags, ""), target)
	}
	mount("proc", "/proc", "proc", 0)
	for _, volume := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name })
		source := h.path(pod.Spec.Volumes[i].HostPath.Path)
		require.NoError(h.t, os.MkdirAll(source, 0o755))
		mount(source, volume.MountPath, "", syscall.MS_BIND)
	}
	unshare, err := exec.LookPath("unshare")
	require.NoError(h.t, err)
	return startSession(h.t, "env", slices.Concat([]string{"--ignore-environment"}, env, []string{unshare, "--root", rootfs}, container.Command, container.Args)...)
}
