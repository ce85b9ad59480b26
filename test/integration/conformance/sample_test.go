package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

// The schema refuses some of the counts that histories write, and a manifest that has none.
const databases = `
metadata: {name: databases.sample.example.com}
spec:
  group: sample.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.instances, statusReplicasPath: .status.instances}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {instances: {type: integer}}}
          spec:
            type: object
            required: [instances, engine]
            x-kubernetes-validations: [{rule: self.instances != 2}]
            properties:
              instances: {type: integer, minimum: 1}
              engine: {type: string, enum: [postgres]}
              port: {type: integer, default: 5432}
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
`

const database = `apiVersion: sample.example.com/v1
kind: Database
metadata: {name: orders, namespace: production}
spec: {instances: 5, engine: postgres}
`

// checkSample installs the definition of databases, and checks a file with this content.
func checkSample(t *testing.T, env *testenv.Environment, manifest, args string) framework.Exit {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(databases), &crd))
	require.NoError(t, env.InstallCRDs(t.Context(), &crd))
	file := filepath.Join(t.TempDir(), "sample.yaml")
	require.NoError(t, os.WriteFile(file, []byte(manifest), 0o600))
	return check(t, env.Kubeconfig, "--seed 1 --sample "+file+" "+args)
}

func TestCheckTakesASampleSweep(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	asWindowsSavesIt := "\ufeff" + strings.ReplaceAll("# orders\n---\n"+database+"---\n", "\n", "\r\n")
	run := checkSample(t, env, asWindowsSavesIt, "--cluster-scoped -o json --histories "+framework.Sized("8", "200"))
	require.Zero(t, run.Code, run.Stdout+run.Stderr)
	report := reportOf(t, run)
	assert.Equal(t, conformance.Tally{Result: conformance.Passed, Passed: framework.Sized(8, 200)}, report.Total())
	assert.Empty(t, belongings(t, env, report.Namespace))

	for _, bad := range []struct{ manifest, args, want string }{
		{database, "", "allow that with --cluster-scoped"},
		{database, "--cluster-scoped --histories 0", "--sample is checked by histories"},
		{"", "", "it holds 0 objects"},
		{database + "---\n" + database, "", "it holds 2 objects"},
		{"spec: {}", "", "not a manifest"},
		{strings.Replace(database, "/v1", "/v1beta1", 1), "", "has no scale subresource in version v1beta1"},
		{strings.Replace(database, "Database", "Queue", 1), "", `the cluster serves no kind "Queue"`},
		{"apiVersion: apps/v1\nkind: Deployment", "", "choose built-in kinds with --kinds"},
		{strings.Replace(database, "postgres", "paper", 1), "--cluster-scoped --histories 1", `Unsupported value: "paper"`},
	} {
		run := checkSample(t, env, bad.manifest, bad.args)
		assert.Equal(t, 2, run.Code, bad.want)
		assert.Contains(t, run.Stderr, bad.want)
	}
}

func TestSlowASampleShowsStocksFaults(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	run := checkSample(t, gateOff.Get(t), database, "--cluster-scoped --histories 8")
	assert.Equal(t, 1, run.Code, run.Stderr)
	assert.Contains(t, run.Stdout, "on databases.sample.example.com, shrinks to")
}
