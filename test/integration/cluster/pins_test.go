package cluster

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

// copyPins copies the scripts, and the files that hold pins, to a new folder of that name.
func copyPins(t *testing.T, name string) string {
	if os.Getenv("TRUESCALE_MINOR") != "" {
		t.Skip("in the copy of the checkout for another minor, only the root module has that minor's pins")
	}
	dir := filepath.Join(t.TempDir(), name)
	for _, file := range []string{
		"go.mod", "pkg/client/go.mod", "pkg/testenv/go.mod", "staging/src/k8s.io/go.mod", "Dockerfile",
		"examples/custom-apiserver/go.mod", "examples/operator/go.mod",
		"hack/lib/pins.sh", "hack/modules.sh", "hack/verify-pins.sh", "hack/update-replace-lines.sh", "hack/update-kubernetes.sh",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), read(t, filepath.Join(root, file)), 0o755))
	}
	return dir
}

func read(t *testing.T, file string) []byte {
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return content
}

// These tests are not parallel. If another test forked while a script was being written, the child would
// hold the file open, and running the script would fail with "text file busy".
func TestVerifyPinsNamesEachDisagreement(t *testing.T) {
	dir := copyPins(t, "checkout")
	cases := []struct{ file, pattern, replacement, says string }{
		{"go.mod", `=> k8s.io/api v\S+`, "=> k8s.io/api v0.1.0", "./go.mod: the replacement of k8s.io/api is k8s.io/api v0.1.0"},
		{"pkg/client/go.mod", `k8s.io/client-go v\S+`, "k8s.io/client-go v0.1.0", "./pkg/client/go.mod: k8s.io/client-go is v0.1.0"},
		{"examples/operator/go.mod", `k8s.io/client-go v\S+`, "k8s.io/client-go v0.1.0", "./examples/operator/go.mod: k8s.io/client-go is v0.1.0"},
		{"examples/custom-apiserver/go.mod", `.*k8s.io/kms =>.*`, "", "the replacement of k8s.io/kms is missing"},
		{"Dockerfile", `VERSION=v\S+`, "VERSION=v1.1.0", "Dockerfile: KUBERNETES_VERSION is v1.1.0"},
	}
	for _, c := range cases {
		file := filepath.Join(dir, c.file)
		require.NoError(t, os.WriteFile(file, regexp.MustCompile(c.pattern).ReplaceAll(read(t, file), []byte(c.replacement)), 0o644))
	}
	out, err := exec.Command(filepath.Join(dir, "hack/verify-pins.sh")).CombinedOutput()
	require.Error(t, err)
	for _, c := range cases {
		assert.Contains(t, string(out), c.says)
	}
	assert.Len(t, regexp.MustCompile(`, not `).FindAll(out, -1), len(cases), "nothing else is reported:\n%s", out)
}

func TestSlowUpdateKubernetesChangesAllOrNothing(t *testing.T) {
	framework.SlowOnly(t)
	dir := copyPins(t, "a checkout")
	pins := func() map[string]string {
		files := map[string]string{}
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path] = string(read(t, path))
			}
			return err
		}))
		return files
	}
	// The pins are moved back by hand, so that the update to today's release needs no download.
	current := pins()
	version := regexp.MustCompile(`VERSION=v1(\S+)`).FindStringSubmatch(current[filepath.Join(dir, "Dockerfile")])[1]
	for _, file := range []string{"Dockerfile", "examples/operator/go.mod", "examples/custom-apiserver/go.mod"} {
		path := filepath.Join(dir, file)
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(current[path], version+"\n", ".1.0\n")), 0o755))
	}
	behind := pins()
	require.NotEqual(t, current, behind)

	// This go command does something else in place of "go mod tidy", in the module that is tidied last.
	realGo, err := exec.LookPath("go")
	require.NoError(t, err)
	update := func(lastTidy string) framework.Exit {
		bin := t.TempDir()
		script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in\n*examples*tidy) %s ;;\n*tidy) ;;\n*) exec %q \"$@\" ;;\nesac\n", lastTidy, realGo)
		require.NoError(t, os.WriteFile(filepath.Join(bin, "go"), []byte(script), 0o755))
		cmd := exec.Command(filepath.Join(dir, "hack/update-kubernetes.sh"), "v1"+version)
		cmd.Env = append(cmd.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
		return framework.Run(t, cmd)
	}
	for _, failure := range []string{"exit 1", "kill -TERM $PPID"} {
		exit := update(failure)
		assert.NotZero(t, exit.Code, failure)
		assert.Contains(t, exit.Stderr, "nothing was changed", failure)
		assert.Equal(t, behind, pins(), failure)
	}
	exit := update("exit 0")
	require.Zero(t, exit.Code, exit.Stderr)
	assert.Equal(t, current, pins())
}

func TestUpdateReplaceLines(t *testing.T) {
	for folder, staging := range map[string]string{
		"a checkout": `k8s.io => "/.*/a checkout/staging/src/k8s.io"`,
		"truescale@v0.1.1-0.20260102030405-0123456789ab": `pkg/testenv v0.0.0-20260102030405-0123456789ab`,
		"truescale@v0.1.0": `k8s.io => github.com/truescale/truescale/staging/src/k8s.io v0.1.0`,
	} {
		script := filepath.Join(copyPins(t, folder), "hack/update-replace-lines.sh")
		goMod := filepath.Join(t.TempDir(), "go.mod")
		require.NoError(t, os.WriteFile(goMod, []byte("module example.com/mine\n\nreplace example.com/other => ../other\n"), 0o644))

		framework.Succeed(t, exec.Command("bash", script, filepath.Dir(goMod)))
		once := string(read(t, goMod))
		for _, line := range []string{staging, `k8s.io/api => k8s.io/api v0\.`, `go.etcd.io/etcd/server/v3`, `example.com/other => ../other`} {
			assert.Regexp(t, line, once)
		}
		framework.Succeed(t, exec.Command("bash", script, filepath.Dir(goMod)))
		assert.Equal(t, once, string(read(t, goMod)), "a second run changes nothing")
	}
}
