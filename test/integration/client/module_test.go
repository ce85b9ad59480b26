package client

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"

	"github.com/truescale/truescale/test/integration/framework"
)

const (
	rootModule    = "github.com/truescale/truescale"
	libraryModule = rootModule + "/pkg/client"
)

func goIn(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
	return strings.Fields(framework.Succeed(t, cmd))
}

// importable lists the packages of a module that another module can import.
func importable(t *testing.T, dir string) []string {
	t.Helper()
	return slices.DeleteFunc(goIn(t, dir, "list", "./..."), func(pkg string) bool {
		return strings.Contains(pkg, "/internal") || strings.Contains(pkg, "/cmd/")
	})
}

// An operator adds the library, and keeps the client-go that its controller-runtime needs. The example's own test
// then runs against the server.
func TestSlowLibraryWorksWithOlderControllerRuntimes(t *testing.T) {
	framework.SlowOnly(t)
	for controllerRuntime, clientGo := range map[string]string{"v0.22.4": "v0.34.1", "v0.23.3": "v0.35.0"} {
		t.Run(controllerRuntime, func(t *testing.T) {
			scratch := t.TempDir()
			require.NoError(t, os.CopyFS(scratch, os.DirFS(repository+"/examples/operator")))
			goMod := "module example.com/operator\n\ngo 1.26.0\n\nrequire sigs.k8s.io/controller-runtime " + controllerRuntime + "\n"
			require.NoError(t, os.WriteFile(filepath.Join(scratch, "go.mod"), []byte(goMod), 0o600))
			for _, module := range []string{"/pkg/client", "/pkg/testenv"} {
				dir, err := filepath.Abs(repository + module)
				require.NoError(t, err)
				goIn(t, scratch, "mod", "edit", "-require="+rootModule+module+"@v0.0.0", "-replace="+rootModule+module+"="+dir)
			}
			goIn(t, scratch, "mod", "tidy")
			require.Equal(t, []string{clientGo}, goIn(t, scratch, "list", "-m", "-f", "{{.Version}}", "k8s.io/client-go"))
			goIn(t, scratch, "build", "-mod=mod", libraryModule+"/...")
			goIn(t, scratch, "test", "-count=1", "-vet=off", "-timeout=1h", ".")
		})
	}
}

// client-go 0.38 has moved to another major version of structured-merge-diff than the library uses, and needs a newer
// Go, which the go command downloads. A program is built with both, and then run against the server.
func TestSlowLibraryWorksWithTheNextClientGo(t *testing.T) {
	framework.SlowOnly(t)
	t.Setenv("GOTOOLCHAIN", "go1.27.3")
	library, err := filepath.Abs(repository + "/pkg/client")
	require.NoError(t, err)
	scratch := t.TempDir()
	require.NoError(t, os.CopyFS(scratch, os.DirFS("testdata/writer")))
	goIn(t, scratch, "mod", "init", "example.com/scratch")
	goIn(t, scratch, "mod", "edit", "-require="+libraryModule+"@v0.0.0", "-replace="+libraryModule+"="+library, "-require=k8s.io/client-go@v0.38.0")
	goIn(t, scratch, "build", "-mod=mod", "-o", "writer", ".")
	goIn(t, scratch, append([]string{"build", "-mod=mod"}, importable(t, library)...)...)
	// The plugin also imports k8s.io/kubectl, which compiles only with the k8s.io/api of its own release.
	goIn(t, scratch, "get", "k8s.io/kubectl@v0.38.0")
	goIn(t, scratch, "build", "-mod=mod", libraryModule+"/...")
	require.Contains(t, goIn(t, scratch, "list", "-deps", "."), "sigs.k8s.io/structured-merge-diff/v7/schema")
	t.Setenv("KUBE_FEATURE_ManagedFieldsOptOutClient", "true")
	env := either.Get(t)
	images := framework.Succeed(t, exec.CommandContext(t.Context(), filepath.Join(scratch, "writer"), env.Kubeconfig, framework.Namespace(t, env)))
	assert.Equal(t, []string{"web:update", "web:apply", "web:update", "owners:1"}, strings.Fields(images))
}

func TestAScratchModuleBuildsAgainstTheLibrary(t *testing.T) {
	t.Parallel()
	library, err := filepath.Abs(repository + "/pkg/client")
	require.NoError(t, err)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(library, name))
		require.NoError(t, err)
		return data
	}
	mod, err := modfile.Parse("go.mod", read("go.mod"), nil)
	require.NoError(t, err)
	require.Empty(t, mod.Replace, "go get ignores replace lines, so the library must need none")

	// A user's go.mod after "go get": the library, and what it requires. The one replace line
	// stands in for the download.
	require.NoError(t, mod.AddModuleStmt("example.com/scratch"))
	require.NoError(t, mod.AddRequire(libraryModule, "v0.0.0"))
	require.NoError(t, mod.AddReplace(libraryModule, "", library, ""))
	goMod, err := mod.Format()
	require.NoError(t, err)

	program := "package scratch\n"
	for _, pkg := range importable(t, library) {
		program += fmt.Sprintf("import _ %q\n", pkg)
	}
	for _, pkg := range []string{"apply", "reservation", "rollover", "scaling"} {
		require.Contains(t, program, libraryModule+"/"+pkg)
	}

	scratch := t.TempDir()
	for name, data := range map[string][]byte{"go.mod": goMod, "go.sum": read("go.sum"), "scratch.go": []byte(program)} {
		require.NoError(t, os.WriteFile(filepath.Join(scratch, name), data, 0o600))
	}
	goIn(t, scratch, "build", ".")

	modules := map[string]bool{}
	for _, module := range goIn(t, scratch, "mod", "graph") {
		path, _, _ := strings.Cut(module, "@")
		modules[path] = true
	}
	require.True(t, modules["k8s.io/client-go"])
	assert.False(t, modules["k8s.io/kubernetes"], "k8s.io/kubernetes is in the module graph")
	assert.False(t, modules[rootModule], "the server's module is in the module graph")
	assert.NotContains(t, goIn(t, scratch, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "."), "sigs.k8s.io/controller-runtime")
}
