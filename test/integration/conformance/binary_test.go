package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/internal/conformance/sandbox"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/testenv"
)

var binary = sync.OnceValues(func() (string, error) { return build.Ensure(context.Background(), build.Truescale) })

// checkCommand returns the real "truescale check", with no limit on its rate.
func checkCommand(t *testing.T, kubeconfig, args string) *exec.Cmd {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return exec.CommandContext(t.Context(), path, append([]string{"check", "--kubeconfig", kubeconfig, "--qps=0"}, strings.Fields(args)...)...)
}

type result struct {
	code           int
	stdout, stderr string
}

func check(t *testing.T, kubeconfig, args string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := checkCommand(t, kubeconfig, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	code := exitCode(t, cmd.Run())
	return result{code, stdout.String(), stderr.String()}
}

func exitCode(t *testing.T, err error) int {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	require.NoError(t, err)
	return 0
}

func (r result) report(t *testing.T) conformance.Report {
	t.Helper()
	var report conformance.Report
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &report), "stdout must be JSON alone; stderr: %s", r.stderr)
	return report
}

// editedKubeconfig returns the path of a changed copy of the administrator's kubeconfig.
func editedKubeconfig(t *testing.T, env *testenv.Environment, edit func(*clientcmdapi.Config)) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(env.Kubeconfig)
	require.NoError(t, err)
	edit(config)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

var clusterScoped = []string{
	"namespaces.v1.",
	"customresourcedefinitions.v1.apiextensions.k8s.io",
	"mutatingadmissionpolicies.v1.admissionregistration.k8s.io",
	"mutatingadmissionpolicybindings.v1.admissionregistration.k8s.io",
	"validatingadmissionpolicies.v1.admissionregistration.k8s.io",
	"validatingadmissionpolicybindings.v1.admissionregistration.k8s.io",
}

// belongings returns the resource of each object that exists of the run in this namespace.
func belongings(t *testing.T, env *testenv.Environment, namespace string) []string {
	t.Helper()
	require.NotEmpty(t, namespace)
	client := dynamic.NewForConfigOrDie(env.Config)
	var found []string
	list := func(resource schema.GroupVersionResource, namespace, selector string) {
		objects, err := client.Resource(resource).Namespace(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		require.NoError(t, err)
		for range objects.Items {
			found = append(found, resource.Resource)
		}
	}
	for _, name := range clusterScoped {
		resource, _ := schema.ParseResourceArg(name)
		list(*resource, "", sandbox.Label+"="+namespace)
	}
	for _, kind := range workload.BuiltIn() {
		list(schema.GroupVersionResource{Group: kind.Group, Version: "v1", Resource: kind.Resource}, namespace, "")
	}
	return found
}
