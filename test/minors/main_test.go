package minors

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestMain(m *testing.M) { framework.Main(m) }

// minor is a release such as 1.36, and the folder of its programs.
type minor struct{ name, dir string }

// minors returns the supported minors, the oldest first.
func minors(t *testing.T) []minor {
	t.Helper()
	root := os.Getenv("TRUESCALE_MINORS")
	if root == "" {
		t.Skip(`runs only under "make test-minors"`)
	}
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	require.Greater(t, len(entries), 1)
	var all []minor
	for _, entry := range entries {
		all = append(all, minor{name: entry.Name(), dir: filepath.Join(root, entry.Name())})
	}
	return all
}

// ours returns the options that run our server of this minor, with one custom kind.
func (m minor) ours(flags ...string) framework.ServerOptions {
	return framework.ServerOptions{
		Binary: programs.APIServer.In(m.dir),
		Flags:  flags,
		CRDs:   []*apiextensionsv1.CustomResourceDefinition{workload.Plain.Definition()},
	}
}

// withGate runs test for each minor that has this feature gate.
func withGate(t *testing.T, gate string, test func(*testing.T, minor)) {
	t.Helper()
	found := false
	for _, m := range minors(t) {
		if strings.Contains(framework.Succeed(t, exec.CommandContext(t.Context(), m.ours().Binary, "--help")), ":"+gate+"=") {
			found = true
			t.Run(m.name, func(t *testing.T) { test(t, m) })
		}
	}
	require.True(t, found, "no minor has the feature gate %s", gate)
}

// targets returns one object of each built-in kind and of the custom one.
func targets(name string) []framework.Target {
	var all []framework.Target
	for _, kind := range append(workload.BuiltIn(), workload.Plain) {
		all = append(all, framework.Target{Kind: kind, Namespace: "default", Name: name})
	}
	return all
}

// mediaTypes returns a media type for each form of write to the target's /scale.
func mediaTypes(target framework.Target) []string {
	all := []string{framework.JSON, framework.JSONPatch, framework.MergePatch, framework.ApplyYAML}
	if !target.Kind.Custom() {
		all = append(all, framework.StrategicMerge)
	}
	return all
}

// scale is a write to /scale that no owner of the count stands in the way of.
func scale(target framework.Target, mediaType, count string) framework.Call {
	call := target.Scale("ops", mediaType, count)
	if mediaType == framework.ApplyYAML {
		return call.With("force=true")
	}
	return call
}

func read(t *testing.T, server *framework.Server, target framework.Target) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	require.NoError(t, object.UnmarshalJSON([]byte(server.Must(t, framework.Get(target.Path())))))
	return &object
}

func count(t *testing.T, server *framework.Server, target framework.Target) int {
	t.Helper()
	replicas, found, err := unstructured.NestedInt64(read(t, server, target).Object, "spec", "replicas")
	require.NoError(t, err)
	require.True(t, found)
	return int(replicas)
}

// run runs a client program that has to succeed.
func run(t *testing.T, server *framework.Server, program programs.Program, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), framework.Program(t, program), args...)
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+server.Plane.Kubeconfig, "KUBECACHEDIR="+t.TempDir())
	framework.Succeed(t, cmd)
}

func requireOurs(t *testing.T, server *framework.Server, m minor) {
	t.Helper()
	version, err := discovery.NewDiscoveryClientForConfigOrDie(server.Config).ServerVersion()
	require.NoError(t, err)
	require.Equal(t, m.name, version.Major+"."+version.Minor)
	assert.Contains(t, version.GitVersion, "+truescale."+product.Version)
}

func TestCheckPasses(t *testing.T) {
	for _, m := range minors(t) {
		t.Run(m.name, func(t *testing.T) {
			server := framework.StartServer(t, m.ours())
			requireOurs(t, server, m)
			run(t, server, build.Truescale, "check", "--cluster-scoped", "--qps=0", "--seed=1")
		})
	}
}
