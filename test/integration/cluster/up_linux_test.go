package cluster

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// TestUp is the life of one data folder, under an installed truescale.
func TestUp(t *testing.T) {
	t.Parallel()
	binary := install(t)
	dir := filepath.Join(t.TempDir(), "it's $my data\x1b")

	first := startSession(t, binary, "up", "--data-dir", dir)
	first.awaitOutput("\nReady")
	assert.Contains(t, first.output(), "no container runs")
	assert.NotContains(t, first.output(), "\x1b")
	children := first.children()
	require.ElementsMatch(t, []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}, running(children))

	out, err := first.shell(first.printed("kubectl")).CombinedOutput()
	require.Error(t, err, "the last of the suggested commands is refused")
	assert.Regexp(t, `(?s)serverside-applied.*scaled.*conflict with "kubectl" with subresource "scale"`, string(out))
	for _, user := range []string{"kube-controller-manager", "kube-scheduler"} {
		whoami := first.shell(`kubectl auth whoami --kubeconfig "${KUBECONFIG%/*}"/pki/` + user + ".kubeconfig")
		assert.Regexp(t, `Username +system:`+user+`\nGroups +\[system:authenticated\]`, framework.Succeed(t, whoami))
	}
	admin := loadKubeconfig(t, dir)
	assertPrivate(t, first, dir, admin)

	startSession(t, binary, "up", "--data-dir", dir).
		awaitExit(1, fmt.Sprintf("already in use by another truescale (pid %d)", first.cmd.Process.Pid), "kube-apiserver.log")
	framework.Succeed(t, first.shell("kubectl get deployment/web"))

	first.pressCtrlC()
	first.awaitExit(0)
	assert.Empty(t, running(children))

	// The folder still opens after it has moved and lost its certificates.
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(dir, moved))
	require.NoError(t, os.RemoveAll(filepath.Join(moved, "pki")))
	second := startSession(t, binary, "up", "--data-dir", moved, "--nodes=1", "--controllers=false")
	second.awaitOutput("\nReady")
	assert.Equal(t, "node/node-1\ndeployment.apps/web\n", framework.Succeed(t, second.shell("kubectl get nodes,deployments --output=name")))

	children = second.children()
	require.NoError(t, syscall.Kill(children["etcd"].PID, syscall.SIGKILL))
	second.awaitExit(1, "etcd exited unexpectedly (signal: killed)", "logs/etcd.log", `{"level":`)
	assert.Empty(t, running(children))
}

// install runs what "make install" runs, and returns truescale's path.
func install(t *testing.T) string {
	prefix := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "go", "run", "./hack/package", "install", prefix)
	cmd.Dir = root
	framework.Succeed(t, cmd)
	onPath, err := fs.Glob(os.DirFS(prefix), "bin/*")
	require.NoError(t, err)
	assert.Equal(t, []string{"bin/kubectl-replicas", "bin/kubectl_complete-replicas", "bin/truescale"}, onPath)
	return filepath.Join(prefix, "bin", "truescale")
}

func loadKubeconfig(t *testing.T, dir string) *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
	require.NoError(t, err)
	return config
}

// assertPrivate checks that another local user can reach neither the credentials nor the data.
func assertPrivate(t *testing.T, s *session, dir string, admin *rest.Config) {
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && (path == dir || !info.IsDir()) {
			assert.Zero(t, info.Mode().Perm()&0o077, "mode of %s", path)
		}
		return err
	}))
	children := s.children()
	for name, process := range children {
		addresses := listeners(t, process)
		assert.NotEmpty(t, addresses, name)
		for _, address := range addresses {
			assert.Regexp(t, `^127\.0\.0\.1:`, address, name)
		}
	}

	pki := func(name string) string { return filepath.Join(dir, "pki", name) }
	trust := pki("etcd-ca.crt")
	ports := listeners(t, children["etcd"])
	assert.Len(t, ports, 2, "etcd's client and peer ports")
	for _, address := range ports {
		require.NoError(t, fetch("https://"+address, rest.TLSClientConfig{CAFile: trust, CertFile: pki("etcd-client.crt"), KeyFile: pki("etcd-client.key")}))
		require.Error(t, fetch("https://"+address, rest.TLSClientConfig{CAFile: trust}), "without a certificate")
		require.Error(t, fetch("https://"+address, rest.TLSClientConfig{CAFile: trust, CertData: admin.CertData, KeyData: admin.KeyData}), "as a user of the cluster")
	}
	out, err := s.shell(`kubectl get secrets --as=system:anonymous`).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "Forbidden")
}

func fetch(server string, tls rest.TLSClientConfig) error {
	tls.NextProtos = []string{"http/1.1"}
	client, err := rest.HTTPClientFor(&rest.Config{Host: server, TLSClientConfig: tls})
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	response, err := client.Get(server + "/version")
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestSlowUpEphemeralBareServer(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	s := startSession(t, checkoutBinary(t), "up", "--ephemeral", "--nodes=0", "--controllers=false",
		"--feature-gates=ScaleFieldManager=false", "--", "--service-cluster-ip-range=10.201.0.0/24")
	s.awaitOutput("\nReady")
	children := s.children()
	assert.ElementsMatch(t, []string{"etcd", "kube-apiserver"}, running(children))

	// With the gate off this is stock, where the second apply succeeds.
	assert.Regexp(t, `(?s)scaled.*serverside-applied`, framework.Succeed(t, s.shell(s.printed("kubectl"))))
	assert.Contains(t, framework.Succeed(t, s.shell("kubectl get servicecidrs")), "10.201.0.0/24")
	assert.Empty(t, framework.Succeed(t, s.shell("kubectl get nodes,replicasets --output=name")))

	require.NoError(t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.awaitExit(0)
	assert.Empty(t, running(children))
	left, err := os.ReadDir(s.temp)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.NoDirExists(t, filepath.Join(s.cmd.Dir, ".local"))
}

func TestUpEndedWhileStarting(t *testing.T) {
	t.Parallel()
	// This server never becomes ready.
	server := filepath.Join(t.TempDir(), "server")
	sleep, err := exec.LookPath("sleep")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(server, []byte("#!/bin/sh\nexec "+sleep+" 600\n"), 0o755))

	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 0, syscall.SIGKILL: -1} {
		s := startSession(t, checkoutBinary(t), "up", "--server", server)
		s.awaitOutput("Starting kube-apiserver")
		children := s.children()
		require.Contains(t, children, "etcd")
		assert.FileExists(t, filepath.Join(s.cmd.Dir, ".local/state/truescale/truescale-format"), "the default data folder")

		require.NoError(t, s.cmd.Process.Signal(signal))
		s.awaitExit(code)
		framework.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, running(children), "after %s", signal) })
	}
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()
	port := strconv.Itoa(busy.Addr().(*net.TCPAddr).Port)

	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"version"}, 0, "truescale v" + product.Version + " (Kubernetes v1."},
		{[]string{"up", "--port", port}, 1, "127.0.0.1:" + port + ": address already in use"},
		{[]string{"up", "--bin-dir", t.TempDir()}, 1, "kube-apiserver is missing"},
		{[]string{"up", "--bin-dir", t.TempDir(), "--server", framework.Program(t, programs.APIServer)}, 1, "etcd is missing"},
		{[]string{"up", "--server=no-such-server"}, 1, "no-such-server: no such file"},
		{[]string{"up", "--data-dir="}, 1, "no data folder"},
		{[]string{"up", "--", "--nonsense"}, 1, "unknown flag: --nonsense"},
		{[]string{"up", "--ephemeral", "--data-dir=data"}, 2, "[data-dir ephemeral]"},
		{[]string{"up", "--controllers", "false"}, 2, `unexpected argument "false"`},
		{[]string{"up", "--nodes=-1"}, 2, `"--nodes"`},
		{[]string{"down"}, 2, `unknown command "down"`},
		{[]string{"check", "--kubeconfig=no-such-file"}, 2, "no-such-file"},
	} {
		startSession(t, checkoutBinary(t), c.args...).awaitExit(c.code, c.says)
	}
}
