package cluster

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestOptionsTakeEffect(t *testing.T) {
	t.Parallel()
	env := whole.Get(t)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"version"}, "+truescale." + product.Version},
		{[]string{"get", "--raw=/metrics"}, `kubernetes_feature_enabled{name="WriteTurns",stage="BETA"} 0`},
		{[]string{"get", "service/kubernetes"}, "10.200.0.1"},
		{[]string{"get", "widgets", "--output=json"}, `"items": []`},
		{[]string{"get", "nodes", "node-1", "node-2"}, " Ready "},
	} {
		assert.Contains(t, framework.Succeed(t, env.Kubectl(t.Context(), c.args...)), c.want)
	}
	// A controller has an account of its own only if it runs.
	accounts := framework.Succeed(t, env.Kubectl(t.Context(), "get", "serviceaccounts", "--namespace=kube-system"))
	assert.Contains(t, accounts, "deployment-controller")
	assert.NotContains(t, accounts, "cronjob-controller")
}

func TestUserHasOnlyWhatRBACGives(t *testing.T) {
	t.Parallel()
	env := whole.Get(t)
	namespace := framework.Namespace(t, env)
	config, err := env.User("alice", "readers")
	require.NoError(t, err)
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(namespace)

	_, err = pods.List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "got %v", err)
	require.ErrorContains(t, err, `User "alice"`)

	framework.Succeed(t, env.Kubectl(t.Context(), "create", "rolebinding", "read", "--clusterrole=view", "--group=readers", "--namespace", namespace))
	framework.Eventually(t, func(c *assert.CollectT) {
		_, err := pods.List(t.Context(), metav1.ListOptions{})
		assert.NoError(c, err)
	})

	_, err = env.User("")
	require.ErrorContains(t, err, "needs a name")
}

func TestInstallCRDs(t *testing.T) {
	t.Parallel()
	env := whole.Get(t)
	content, err := os.ReadFile("testdata/crds/widgets.yaml")
	require.NoError(t, err)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.Unmarshal(content, crd))

	crd.Name, crd.Spec.Group = "widgets.example.org", "example.org"
	for range 2 {
		require.NoError(t, env.InstallCRDs(t.Context(), crd))
	}
	assert.Empty(t, crd.ResourceVersion, "the argument is left alone")
	framework.Succeed(t, env.Kubectl(t.Context(), "get", "--raw=/apis/example.org/v1/widgets"))

	// Its kind is taken, so it is accepted but never served.
	crd.Name, crd.Spec.Names.Plural = "twins.example.org", "twins"
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.ErrorContains(t, env.InstallCRDs(ctx, crd), "Resource=twins] is not served")
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	binDir := filepath.Dir(framework.Program(t, programs.Etcd))
	for want, opts := range map[string]testenv.Options{
		"unrecognized feature gate: Nonsense": {FeatureGates: map[string]bool{"Nonsense": true}, BinDir: binDir, ServerBinary: framework.Program(t, programs.APIServer)},
		"at most one of":                      {Stock: true, ServerBinary: "server"},
		"without Controllers":                 {ControllerManagerFlags: []string{"--v=2"}},
		"option ServerBinary":                 {ServerBinary: "no-such-server"},
		"option BinDir":                       {BinDir: "testdata"},
		"no-such-folder":                      {CRDPaths: []string{"no-such-folder"}},
		"holds no CustomResourceDefinition":   {CRDPaths: []string{t.TempDir()}},
		"holds no webhook configuration":      {Webhooks: &testenv.WebhookOptions{Paths: []string{"testdata/crds"}}},
		"option Webhooks.Paths":               {Webhooks: &testenv.WebhookOptions{Paths: []string{"no-such-file"}}},
		`is named "pools"`:                    {Webhooks: &testenv.WebhookOptions{ConvertedCRDs: []string{"pools"}}},
		"cannot simulate -1 nodes":            {Nodes: -1, BinDir: binDir},
	} {
		_, err := testenv.New(t.Context(), opts)
		require.ErrorContains(t, err, want)
	}
}
