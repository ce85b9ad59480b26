package plugin

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// shell runs kubectl and the plugin in a folder and a namespace of their own.
type shell struct {
	*fixture.Scene
	dir        string
	transcript strings.Builder
	// onlyStock is true if the test never runs on truescale.
	onlyStock bool
}

// newShell makes t parallel, and gives it a namespace on the cluster that this run tests.
func newShell(t *testing.T) *shell { return shellIn(fixture.New(t, cluster())) }

func shellIn(s *fixture.Scene) *shell {
	t := s.T
	sh := &shell{Scene: s, dir: t.TempDir()}
	for _, name := range []string{build.Plugin.Name(), build.Plugin.Alias} {
		require.NoError(t, os.Symlink(framework.Program(t, build.Plugin), filepath.Join(sh.dir, name)))
	}
	// The namespace outlives the test, and its autoscalers would keep the shared cluster busy.
	t.Cleanup(func() {
		assert.NoError(t, s.Client(fixture.Autoscaler).DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return sh
}

// newStockShell is for a test of something that only a stock server does, such as to reset a count.
func newStockShell(t *testing.T) *shell {
	sh := shellIn(fixture.New(t, fixture.Stock))
	sh.onlyStock = true
	return sh
}

// onBoth runs test on truescale and on stock.
func onBoth(t *testing.T, test func(*testing.T, *shell)) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) { test(t, shellIn(s)) })
}

// kubectl takes kubectl's arguments as one line, in which no word has a space.
func (sh *shell) kubectl(line string) *exec.Cmd {
	args := strings.Fields(line)
	if !slices.Contains(args, "-n") && args[0] != "__complete" {
		args = append(args, "-n", sh.Namespace)
	}
	cmd := sh.Env.Kubectl(sh.Ctx, args...)
	cmd.Dir = sh.dir
	cmd.Env = append(cmd.Env, "PATH="+sh.dir)
	return cmd
}

// command is like kubectl, but starts the plugin directly. kubectl would only pass the arguments on, and
// takes longer to start than most of the plugin's commands take to run.
func (sh *shell) command(line string) *exec.Cmd {
	cmd := sh.kubectl(line)
	if cmd.Args[1] == "replicas" {
		cmd.Path, cmd.Args = filepath.Join(sh.dir, build.Plugin.Name()), cmd.Args[1:]
	}
	return cmd
}

func (sh *shell) try(line string) framework.Exit {
	sh.T.Helper()
	return framework.Run(sh.T, sh.command(line))
}

// must runs a command that has to succeed.
func (sh *shell) must(line string) framework.Exit {
	sh.T.Helper()
	r := sh.try(line)
	require.Zero(sh.T, r.Code, "kubectl %s\n%s%s", line, r.Stdout, r.Stderr)
	return r
}

// save writes manifests to a file in the shell's folder.
func (sh *shell) save(name string, objects ...fixture.Object) {
	sh.T.Helper()
	sh.write(name, sh.toYAML(objects...))
}

func (sh *shell) toYAML(objects ...fixture.Object) string {
	var documents []string
	for _, o := range objects {
		data, err := yaml.Marshal(o.Object)
		require.NoError(sh.T, err)
		documents = append(documents, string(data))
	}
	return strings.Join(documents, "---\n")
}

func (sh *shell) write(name, content string) {
	sh.T.Helper()
	require.NoError(sh.T, os.WriteFile(filepath.Join(sh.dir, name), []byte(content), 0o600))
}

// owners returns the field managers that the plugin reports as owners of a workload's replica count.
func (sh *shell) owners(workload string) (managers []string) {
	sh.T.Helper()
	var output struct {
		Items []struct{ Owners []struct{ Manager string } }
	}
	require.NoError(sh.T, json.Unmarshal([]byte(sh.must("replicas owners -o json "+workload).Stdout), &output))
	for _, owner := range output.Items[0].Owners {
		managers = append(managers, owner.Manager)
	}
	return managers
}

func firstColumn(table string) (cells []string) {
	for line := range strings.Lines(table) {
		cells = append(cells, strings.Fields(line)[0])
	}
	return cells
}
