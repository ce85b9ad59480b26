package cluster

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// publish commits the working tree to a new git repository, and returns its URL and the commit.
func publish(t *testing.T) (url, commit string) {
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := inFolder(t, root, "git", append([]string{"--git-dir", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		return strings.TrimSpace(framework.Succeed(t, cmd))
	}
	git("init", "--bare")
	git("--work-tree=.", "add", "--all")
	git("--work-tree=.", "commit", "--message=Publish")
	return "file://" + dir, git("rev-parse", "HEAD")
}

// fetchingFrom returns the variables with which the go command fetches this project from a local repository.
func fetchingFrom(t *testing.T, url string) []string {
	return append(goEnvironment(t), "GOWORK=off", "GOPRIVATE="+programs.Module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+url+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+programs.Module, "GIT_ALLOW_PROTOCOL=file")
}

// TestSlowFirstExampleAwayFromTheCheckout plays the README's first example after each way to get the programs.
func TestSlowFirstExampleAwayFromTheCheckout(t *testing.T) {
	framework.SlowOnly(t)
	blocks := shellBlock.FindAllStringSubmatch(string(read(t, filepath.Join(root, "README.md"))), -1)
	first := slices.IndexFunc(blocks, func(block []string) bool { return strings.Contains(block[1], build.Example) })
	require.GreaterOrEqual(t, first, 0)
	play := func(t *testing.T, dir string, start ...string) {
		cluster := startSession(t, "env", slices.Concat([]string{"--chdir", dir}, goEnvironment(t), start)...)
		cluster.awaitOutput("\nReady")
		terminal := cluster.shell("set +e\nexec 2>&1\n" + blocks[first][1])
		terminal.Dir = dir
		assert.Regexp(t, `(?s)scaled\n.*conflict with "kubectl" with subresource "scale".*\n0\n$`, framework.Succeed(t, terminal))
		cluster.pressCtrlC()
		<-cluster.exited
	}

	t.Run("release archive", func(t *testing.T) {
		framework.Succeed(t, inFolder(t, root, "make", "release"))
		dir, top := t.TempDir(), "truescale-v"+product.Version+"-linux-"+runtime.GOARCH
		release := filepath.Join(root, "_output", "release")
		framework.Succeed(t, inFolder(t, release, "sha256sum", "--check", "checksums.txt"))
		framework.Succeed(t, inFolder(t, release, "tar", "-xzf", top+".tar.gz", "-C", dir))
		play(t, filepath.Join(dir, top), "bin/truescale", "up")
	})
	t.Run("make install", func(t *testing.T) {
		prefix := t.TempDir()
		framework.Succeed(t, inFolder(t, root, "make", "install", "PREFIX="+prefix))
		play(t, filepath.Join(prefix, build.ShareDir), filepath.Join(prefix, "bin", "truescale"), "up")
	})
	t.Run("clone", func(t *testing.T) {
		url, _ := publish(t)
		clone := t.TempDir()
		framework.Succeed(t, inFolder(t, clone, "git", "clone", url, "."))
		// "make run" would build too, but may need longer than we wait for a cluster.
		framework.Succeed(t, inFolder(t, clone, "make", "build"))
		play(t, clone, "make", "run")
	})
}

// TestSlowGoGet adds our modules to modules outside the checkout.
func TestSlowGoGet(t *testing.T) {
	framework.SlowOnly(t)
	url, commit := publish(t)
	cache := t.TempDir()
	environment := append(fetchingFrom(t, url), "XDG_CACHE_HOME="+cache, programs.BinDirVariable+"=")
	// enter copies a module from testdata, and returns a function that runs the go command in the copy.
	enter := func(t *testing.T, name string) func(args ...string) string {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
		return func(args ...string) string {
			cmd := inFolder(t, dir, "go", args...)
			cmd.Env = append(cmd.Environ(), environment...)
			return framework.Succeed(t, cmd)
		}
	}
	assertLight := func(t *testing.T, modules string) {
		assert.NotContains(t, modules, "k8s.io/kubernetes ")
		assert.NotContains(t, modules, "=>")
	}

	t.Run("an operator on an older client-go", func(t *testing.T) {
		goTool := enter(t, "operator")
		goTool("get", programs.Module+"/pkg/testenv@"+commit)
		goTool("mod", "tidy")
		modules := goTool("list", "-m", "all")
		assertLight(t, modules)
		assert.Contains(t, modules, "k8s.io/client-go v0.34.1\n", "the operator keeps its version")
		goTool("test", "-count=1", "-vet=off", "-timeout=1h", ".")
	})
	t.Run("the client library", func(t *testing.T) {
		built, err := filepath.Glob(filepath.Join(cache, "truescale", "*", "bin", "*"))
		require.NoError(t, err)
		goTool := enter(t, "scaler")
		goTool("get", programs.Module+"/pkg/client@"+commit, programs.Module+"/pkg/testenv@"+commit)
		goTool("mod", "tidy")
		assertLight(t, goTool("list", "-m", "all"))

		before := modificationTimes(t, built)
		goTool("test", "-count=1", "-vet=off", "-timeout=1h", ".")
		assert.Equal(t, before, modificationTimes(t, built), "a second module runs the programs that the first has built")
	})
}

// TestSlowGoInstallThePlugin takes the way of a user who cannot change the cluster's API server.
func TestSlowGoInstallThePlugin(t *testing.T) {
	framework.SlowOnly(t)
	// A tag would leave this tree in the module cache under the version of a release, so we ask for the commit.
	url, commit := publish(t)
	bin := t.TempDir()
	install := inFolder(t, t.TempDir(), "go", "install", build.Plugin.Package+"@"+commit)
	install.Env = slices.Concat(install.Environ(), fetchingFrom(t, url), []string{"GOBIN=" + bin})
	framework.Succeed(t, install)

	info, err := buildinfo.ReadFile(filepath.Join(bin, build.Plugin.Name()))
	require.NoError(t, err)
	for _, module := range info.Deps {
		assert.NotContains(t, []string{"k8s.io/kubernetes", "k8s.io/apiserver", programs.Module}, module.Path)
	}

	server := framework.StartServer(t, framework.ServerOptions{Stock: true})
	kubectl := func(args ...string) string {
		cmd := inFolder(t, root, framework.Program(t, programs.Kubectl), args...)
		cmd.Env = append(cmd.Environ(), "PATH="+bin, "KUBECONFIG="+server.Plane.Kubeconfig, "KUBECACHEDIR="+t.TempDir())
		return framework.Succeed(t, cmd)
	}
	deploy := func() { kubectl("apply", "--server-side", "--force-conflicts", "-f", build.Example) }
	replicas := func() string { return kubectl("get", "deployment/web", "-o", "jsonpath={.spec.replicas}") }

	assert.Regexp(t, `^kubectl replicas version v\S+-`+commit[:12]+`\n$`, kubectl("replicas", "--version"))
	deploy()
	kubectl("replicas", "install")
	kubectl("replicas", "hold", "deployment/web", "--replicas=0", "--reason=migration")
	deploy()
	assert.Equal(t, "0", replicas(), "a forced deploy leaves the held count")
	kubectl("replicas", "resume", "deployment/web")
	assert.Equal(t, "3", replicas())
}

func modificationTimes(t *testing.T, files []string) (times []time.Time) {
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		times = append(times, info.ModTime())
	}
	return times
}
