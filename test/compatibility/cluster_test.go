package compatibility

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// cluster is a run of "truescale up" without controllers, so that a workload's status stays as a test wrote it.
type cluster struct {
	*framework.Caller
	config *rest.Config
	dir    string
	// stop ends the run with SIGTERM. It returns an error unless the exit code is 0.
	stop func() error
}

// up starts a cluster on the data folder dir. The caller must stop it.
func up(t *testing.T, dir string, flags ...string) (*cluster, error) {
	binDir := filepath.Dir(framework.Program(t, programs.Etcd))
	cmd := exec.Command(framework.Program(t, build.Truescale), append([]string{"up", "--data-dir", dir, "--nodes=0", "--controllers=false",
		"--bin-dir", binDir, "--server", framework.Program(t, programs.APIServer)}, flags...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	c := &cluster{dir: dir, stop: sync.OnceValue(func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM) // If it has ended already, Wait says how.
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("truescale up: %w\n%s", err, &stderr)
		}
		return nil
	})}

	// "truescale up" gives up by itself if the cluster does not become ready.
	for lines := bufio.NewScanner(stdout); !strings.HasPrefix(lines.Text(), "Ready"); {
		if !lines.Scan() {
			return nil, errors.Join(errors.New(`"truescale up" printed no line that starts with "Ready"`), c.stop())
		}
	}
	if c.config, err = clientcmd.BuildConfigFromFlags("", c.kubeconfig()); err == nil {
		c.Caller, err = framework.NewCaller(c.config)
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *cluster) kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// command returns one of our programs, set up to talk to this cluster alone. No word of line has a space.
func (c *cluster) command(t *testing.T, program programs.Program, line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), framework.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, framework.Program(t, program), strings.Fields(line)...)
	cmd.Env = []string{"KUBECONFIG=" + c.kubeconfig(), "HOME=" + t.TempDir()}
	return cmd
}

// plugin runs "kubectl replicas", which must succeed, and returns its output.
func (c *cluster) plugin(t *testing.T, line string) string {
	return framework.Succeed(t, c.command(t, build.Plugin, line))
}

// runAndAct runs a command, and calls act once it has printed its first line of progress.
func runAndAct(t *testing.T, cmd *exec.Cmd, act func(*os.Process)) framework.Exit {
	var stdout strings.Builder
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stderr := bufio.NewReader(pipe)
	first, err := stderr.ReadString('\n')
	require.NoError(t, err, "%s printed no progress", cmd)
	act(cmd.Process)
	rest, err := io.ReadAll(stderr)
	require.NoError(t, err)
	_ = cmd.Wait() // The outcome is in ProcessState.
	return framework.Exit{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: first + string(rest)}
}

const image = "image.invalid/none:1"

func inDefault(kind workload.Kind, name string) framework.Target {
	return framework.Target{Kind: kind, Namespace: "default", Name: name}
}

// argument names a workload on a command line.
func argument(target framework.Target) string { return target.Kind.Resource + "/" + target.Name }

// deploy creates a workload in the namespace "default", by a server-side apply of the field manager "gitops".
func (c *cluster) deploy(t *testing.T, kind workload.Kind, name string, replicas *int32) framework.Target {
	target := inDefault(kind, name)
	c.Await(t, http.StatusCreated, target.Apply("gitops", image, replicas))
	return target
}

func (c *cluster) patch(t *testing.T, path, body string) {
	c.Must(t, framework.Call{Method: http.MethodPatch, Path: path, ContentType: framework.MergePatch, Body: body})
}

func (c *cluster) create(t *testing.T, path, body string) {
	c.Must(t, framework.Call{Method: http.MethodPost, Path: path, ContentType: framework.YAML, Body: body})
}
