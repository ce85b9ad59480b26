package plugin

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

// pluginPath is the built plugin.
var pluginPath string

func TestMain(m *testing.M) {
	// Building here keeps the compiler's time out of the tests' deadlines.
	var err error
	if pluginPath, err = build.Ensure(context.Background(), build.Plugin); err == nil {
		_, err = build.Ensure(context.Background(), build.Kubectl)
	}
	if err != nil {
		log.Fatal(err)
	}
	fixture.Main(m)
}

// shell runs kubectl, with the plugin installed, in a folder and a namespace of its own.
type shell struct {
	*fixture.Scene
	dir        string
	transcript strings.Builder
}

func newShell(s *fixture.Scene) *shell {
	sh := &shell{Scene: s, dir: s.T.TempDir()}
	for _, name := range []string{"kubectl-replicas", "kubectl_complete-replicas"} {
		require.NoError(s.T, os.Symlink(pluginPath, filepath.Join(sh.dir, name)))
	}
	return sh
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

// command takes kubectl's arguments as one line, in which no word has a space.
func (sh *shell) command(line string) *exec.Cmd {
	args := strings.Fields(line)
	if !slices.Contains(args, "-n") && args[0] != "__complete" {
		args = append(args, "-n", sh.Namespace)
	}
	cmd := sh.Env.Kubectl(sh.Ctx, args...)
	cmd.Dir = sh.dir
	cmd.Env = append(cmd.Env, "PATH="+sh.dir)
	return cmd
}

func (sh *shell) exec(cmd *exec.Cmd) result {
	sh.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(sh.T, cmd.ProcessState, "%v", err)
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (sh *shell) try(line string) result {
	sh.T.Helper()
	return sh.exec(sh.command(line))
}

// must runs a command that has to succeed.
func (sh *shell) must(line string) result {
	sh.T.Helper()
	r := sh.try(line)
	require.Zero(sh.T, r.code, "kubectl %s\n%s%s", line, r.stdout, r.stderr)
	return r
}

// replicas runs the plugin for the transcript, in which stderr's lines start with "! ".
func (sh *shell) replicas(line string) {
	sh.T.Helper()
	sh.note(line, sh.try("replicas "+line))
}

var progressLine = regexp.MustCompile(`(?m)^\S+/\S+: \d+ (of \d+ )?replicas .*\n`)

// replicasWaiting leaves the lines of progress out of the transcript, since timing decides which there are.
func (sh *shell) replicasWaiting(line string) {
	sh.T.Helper()
	r := sh.try("replicas " + line)
	assert.Regexp(sh.T, progressLine, r.stderr, "no progress from %s", line)
	r.stderr = progressLine.ReplaceAllString(r.stderr, "")
	sh.note(line, r)
}

func (sh *shell) note(line string, r result) {
	fmt.Fprintf(&sh.transcript, "$ kubectl replicas %s\n%s", line, r.stdout)
	for errLine := range strings.Lines(r.stderr) {
		sh.transcript.WriteString("! " + errLine)
	}
	if r.code != 0 {
		fmt.Fprintf(&sh.transcript, "[exit %d]\n", r.code)
	}
	sh.transcript.WriteString("\n")
}

// save writes manifests to a file in the shell's folder.
func (sh *shell) save(name string, objects ...fixture.Object) {
	sh.T.Helper()
	var documents []string
	for _, o := range objects {
		data, err := yaml.Marshal(o.Object)
		require.NoError(sh.T, err)
		documents = append(documents, string(data))
	}
	sh.write(name, strings.Join(documents, "---\n"))
}

func (sh *shell) write(name, content string) {
	sh.T.Helper()
	require.NoError(sh.T, os.WriteFile(filepath.Join(sh.dir, name), []byte(content), 0o600))
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	duration  = regexp.MustCompile(`after \d+s`)
)

// golden compares the transcript with testdata/NAME.txt. What varies between runs is replaced.
func (sh *shell) golden(name string) {
	sh.T.Helper()
	got := timestamp.ReplaceAllString(sh.transcript.String(), "2000-01-01T00:00:00Z")
	got = duration.ReplaceAllString(got, "after Ns")
	got = strings.ReplaceAll(got, sh.Namespace, "shop")
	path := filepath.Join("testdata", name+".txt")
	if *update {
		require.NoError(sh.T, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(sh.T, err)
	assert.Equal(sh.T, string(want), got, path)
}

// autoscaler targets a workload. No metrics are served, so the controller only keeps it within bounds.
func autoscaler(k fixture.Kind, name string, least int) fixture.Object {
	return fixture.Autoscaler.Empty(name).
		With(map[string]any{"apiVersion": k.APIVersion, "kind": k.Name, "name": name}, "spec", "scaleTargetRef").
		With(int64(least), "spec", "minReplicas").With(int64(10), "spec", "maxReplicas")
}

// idle returns a Deployment that has no pods whatever its count, which keeps a test cheap and steady.
func idle(name string, replicas int) fixture.Object {
	return fixture.Deployment.Manifest(name, replicas).With(true, "spec", "paused")
}
