package plugin

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

var stock = flag.Bool("stock", false, "test against the stock API server instead of ours")

func TestMain(m *testing.M) { fixture.Main(m) }

// cluster returns the cluster of the tests that hold on any server.
func cluster() *framework.Lazy {
	if *stock {
		return fixture.Stock
	}
	return fixture.Either
}

// TestSlowOnStock runs all other tests again, against the stock server.
func TestSlowOnStock(t *testing.T) {
	framework.SlowOnly(t)
	self, err := os.Executable()
	require.NoError(t, err)
	framework.Succeed(t, exec.CommandContext(t.Context(), self, "-stock", "-test.skip="+t.Name()))
}

// autoscaler targets a workload. No metrics are served, so its controller only keeps the replica count
// within the bounds.
func autoscaler(k fixture.Kind, name string, least int) fixture.Object {
	return fixture.Autoscaler.Empty(name).
		With(map[string]any{"apiVersion": k.APIVersion, "kind": k.Name, "name": name}, "spec", "scaleTargetRef").
		With(int64(least), "spec", "minReplicas").With(int64(10), "spec", "maxReplicas")
}

// idle returns a Deployment that has no pods whatever its replica count, which keeps a test cheap and steady.
func idle(name string, replicas int) fixture.Object {
	return fixture.Deployment.Manifest(name, replicas).With(true, "spec", "paused")
}

// Two more custom kinds, which keep the replica count in a nested struct. A region is cluster-scoped.
var (
	farm   = fixture.Kind{APIVersion: "plugin.example.com/v1", Name: "Farm", CountPath: []string{"spec", "workers", "count"}}
	region = fixture.Kind{APIVersion: "plugin.example.com/v1", Name: "Region", CountPath: farm.CountPath}
)

const nestedCountVersion = `
name: v1
served: true
storage: true
subresources:
  scale: {specReplicasPath: .spec.workers.count, statusReplicasPath: .status.count}
schema:
  openAPIV3Schema:
    type: object
    properties:
      spec:
        type: object
        properties:
          colour: {type: string}
          workers:
            type: object
            properties: {count: {type: integer}, zone: {type: string}}
`

// install creates the CRD of farm or region.
func (sh *shell) install(k fixture.Kind, scope apiextensionsv1.ResourceScope) {
	sh.T.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: k.Resource().Group, Scope: scope,
		Names:    apiextensionsv1.CustomResourceDefinitionNames{Kind: k.Name, Plural: k.Resource().Resource},
		Versions: make([]apiextensionsv1.CustomResourceDefinitionVersion, 1),
	}}
	crd.Name = k.Resource().GroupResource().String()
	require.NoError(sh.T, yaml.UnmarshalStrict([]byte(nestedCountVersion), &crd.Spec.Versions[0]))
	require.NoError(sh.T, sh.Env.InstallCRDs(sh.Ctx, crd))
}
