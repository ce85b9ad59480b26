package holds

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// tool is a way to deploy. Its first deploy creates the objects.
type tool struct {
	name   string
	deploy func(s *scene, first bool, objects ...fixture.Object) framework.Exit
	// rollback goes back to the first deploy. Only Helm has one.
	rollback func(s *scene) framework.Exit
	// checkFlags tell "owners --fail-on" what a workload does not show of the tool.
	checkFlags string
}

// checkedWith returns the tool with these checkFlags.
func (t tool) checkedWith(flags string) tool {
	t.checkFlags = flags
	return t
}

var (
	clientSide      = kubectl("apply")
	serverSide      = kubectl("apply", "--server-side")
	serverSideForce = kubectl("apply", "--server-side", "--force-conflicts").checkedWith("--force-conflicts")
	replace         = kubectl("replace").checkedWith("--deployer=replace")
	helm3           = helm("Helm 3", framework.Helm3)
	helm4           = helm("Helm 4", framework.Helm4)
	helm4Force      = helm("Helm 4 `--force-conflicts`", framework.Helm4, "--force-conflicts").checkedWith("--force-conflicts")
	flux            = tool{name: "Flux", deploy: deployWithFlux}
	controller      = tool{name: "A controller's Update", deploy: deployWithUpdate, checkFlags: "--deployer=replace"}
)

func manifests(t *testing.T, objects []fixture.Object) string {
	var documents []string
	for _, o := range objects {
		data, err := yaml.Marshal(o.Object)
		require.NoError(t, err)
		documents = append(documents, string(data))
	}
	return strings.Join(documents, "---\n")
}

func kubectl(args ...string) tool {
	return tool{name: "`kubectl " + strings.Join(args, " ") + "`", deploy: func(s *scene, first bool, objects ...fixture.Object) framework.Exit {
		verb := args
		if first && args[0] == "replace" {
			verb = []string{"create"}
		}
		// Validation would only have kubectl download the OpenAPI schema.
		cmd := s.Env.Kubectl(s.Ctx, append([]string{"-n", s.Namespace, "-f", "-", "--validate=false"}, verb...)...)
		cmd.Stdin = strings.NewReader(manifests(s.T, objects))
		return framework.Run(s.T, cmd)
	}}
}

func helm(name string, binary func(testing.TB) string, flags ...string) tool {
	run := func(s *scene, stdin string, args ...string) framework.Exit {
		cmd := exec.CommandContext(s.Ctx, binary(s.T), append(append(args, flags...), "-n", s.Namespace)...)
		cmd.Env, cmd.Stdin = []string{"KUBECONFIG=" + s.Env.Kubeconfig, "HOME=" + s.T.TempDir()}, strings.NewReader(stdin)
		return framework.Run(s.T, cmd)
	}
	return tool{
		name: name,
		deploy: func(s *scene, _ bool, objects ...fixture.Object) framework.Exit {
			values := framework.ToJSON(map[string]string{"manifests": manifests(s.T, objects)})
			return run(s, values, "upgrade", "--install", "web", "testdata/chart", "--values", "-", "--disable-openapi-validation")
		},
		rollback: func(s *scene) framework.Exit { return run(s, "", "rollback", "web", "1") },
	}
}

var fluxBinary = framework.Once(func(ctx context.Context) (string, error) {
	binary, err := filepath.Abs("../../../_output/tools/flux-apply")
	if err != nil {
		return "", err
	}
	if output, err := exec.CommandContext(ctx, "go", "-C", "testdata/flux", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building testdata/flux: %w\n%s", err, output)
	}
	return binary, nil
})

func deployWithFlux(s *scene, _ bool, objects ...fixture.Object) framework.Exit {
	for _, o := range objects {
		o.SetNamespace(s.Namespace)
	}
	cmd := exec.CommandContext(s.Ctx, fluxBinary(s.T), s.Env.Kubeconfig)
	cmd.Stdin = strings.NewReader(manifests(s.T, objects))
	return framework.Run(s.T, cmd)
}

// deployWithUpdate does what many operators do: read the object, replace its spec, and update it.
func deployWithUpdate(s *scene, first bool, objects ...fixture.Object) framework.Exit {
	var stderr strings.Builder
	config := rest.CopyConfig(s.Env.Config)
	config.WarningHandler = rest.NewWarningWriter(&stderr, rest.WarningWriterOptions{})
	for _, o := range objects {
		client := dynamic.NewForConfigOrDie(config).Resource(o.Kind.Resource()).Namespace(s.Namespace)
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
			if first {
				_, err = client.Create(s.Ctx, o.Unstructured, metav1.CreateOptions{FieldManager: "operator"})
			} else {
				_, err = client.Update(s.Ctx, s.Get(o.Kind, o.GetName()).With(o.Object["spec"], "spec").Unstructured, metav1.UpdateOptions{FieldManager: "operator"})
			}
			return err
		})
		if err != nil {
			return framework.Exit{Code: 1, Stderr: stderr.String() + err.Error()}
		}
	}
	return framework.Exit{Stderr: stderr.String()}
}
