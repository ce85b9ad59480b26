package holds

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/test/integration/framework"
)

const flunders = "/apis/wardle.example.com/v1alpha1/namespaces/default/flunders"

var sampleBinary = framework.Once(func(ctx context.Context) (string, error) {
	binary, err := filepath.Abs("../../../_output/tools/sample-apiserver")
	if err != nil {
		return "", err
	}
	if output, err := exec.CommandContext(ctx, "go", "-C", "testdata/sample-apiserver", "build", "-o", binary, "k8s.io/sample-apiserver").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building k8s.io/sample-apiserver: %w\n%s", err, output)
	}
	return binary, nil
})

// startSample runs Kubernetes' example of an aggregated API server, as the user "wardle". The test calls it directly.
func (s *site) startSample(name string) *framework.Caller {
	t := s.t
	kubeconfig, err := clientcmd.LoadFromFile(s.Plane.Kubeconfig)
	require.NoError(t, err)
	for _, user := range kubeconfig.AuthInfos {
		user.Impersonate = "wardle"
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*kubeconfig, path))
	endpoint, err := s.Plane.NewEndpoint(name)
	require.NoError(t, err)
	etcd := s.Plane.EtcdConfig

	cmd := exec.Command(sampleBinary(t), "--kubeconfig="+path, "--authentication-kubeconfig="+path, "--authorization-kubeconfig="+path,
		"--bind-address="+endpoint.Host, fmt.Sprint("--secure-port=", endpoint.Port), "--permit-address-sharing", "--permit-port-sharing",
		"--tls-cert-file="+filepath.Join(endpoint.CertDir, "tls.crt"), "--tls-private-key-file="+filepath.Join(endpoint.CertDir, "tls.key"),
		"--etcd-servers="+etcd.Host, "--etcd-cafile="+etcd.CAFile, "--etcd-certfile="+etcd.CertFile, "--etcd-keyfile="+etcd.KeyFile)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	cmd.Env, cmd.Dir, cmd.Stderr = []string{"KUBECONFIG=" + path}, t.TempDir(), log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		text, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		assert.NotContains(t, string(text), "is forbidden", "the log of the %s aggregated server", name)
		assert.NoError(t, log.Close())
	})

	config := rest.CopyConfig(s.Config)
	config.Host, config.CAData, config.CAFile = fmt.Sprintf("https://%s:%d", endpoint.Host, endpoint.Port), endpoint.CABundle, ""
	caller, err := framework.NewCaller(config)
	require.NoError(t, err)
	framework.Await(t, "the aggregated server to be ready", func() bool {
		reply, err := caller.Send(t.Context(), framework.Get("/readyz"))
		return err == nil && reply.Code == http.StatusOK
	})
	// It can be ready before it has loaded the authority that signs client certificates.
	caller.Await(t, http.StatusOK, framework.Get(flunders))
	return caller
}

// An aggregated server runs the same policies, under its own account.
func TestSlowAnAggregatedServerNoticesNothing(t *testing.T) {
	framework.SlowOnly(t)
	framework.SkipOnOtherRelease(t, "the aggregated server needs the API of mutating policies in v1")
	s := newSite(t)
	read := []string{"get", "list", "watch"}
	// These are the permissions of its example, and read access to mutating policies.
	framework.Grant(t, s.Config, "", "wardle",
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: read},
		rbacv1.PolicyRule{APIGroups: []string{"admissionregistration.k8s.io", "flowcontrol.apiserver.k8s.io"}, Resources: []string{"*"}, Verbs: read},
		rbacv1.PolicyRule{APIGroups: []string{"authentication.k8s.io", "authorization.k8s.io"}, Resources: []string{"tokenreviews", "subjectaccessreviews"}, Verbs: []string{"create"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"extension-apiserver-authentication"}, Verbs: read})

	servers := []*framework.Caller{s.startSample("earlier")}
	s.holdEachKind()
	label := func(value string) {
		s.Must(t, framework.Call{Method: http.MethodPatch, Path: "/api/v1/namespaces/default", ContentType: framework.MergePatch,
			Body: `{"metadata":{"labels":{"truescale/autoscaler-wins":` + value + `}}}`})
	}
	label(`"true"`)
	// By the time that this one is ready, the other has seen the policies too.
	servers = append(servers, s.startSample("later"))
	check := func() {
		for _, server := range servers {
			server.Expect(t, http.StatusOK, framework.Get("/readyz"))
			reply := server.Expect(t, http.StatusCreated, framework.Call{Method: http.MethodPost, Path: flunders,
				ContentType: framework.JSON, Body: `{"apiVersion":"wardle.example.com/v1alpha1","kind":"Flunder","metadata":{"generateName":"fish-"}}`})
			for _, warning := range reply.Header.Values("Warning") {
				assert.Contains(t, warning, "Flunder is deprecated", "only the server's own warning")
			}
		}
	}
	check()
	require.Zero(t, s.replicas("uninstall --force").Code)
	check()
	// The label is the user's own.
	label("null")
	assert.Empty(t, s.traces())
}
