package programs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// enterEmptyFolder changes into a new folder, and returns the new cache directory that goes with it.
func enterEmptyFolder(t *testing.T) string {
	// Go's build cache is below the user's cache directory too, and must stay where it is.
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		value, err := goTool{}.run(t.Context(), "env", name)
		require.NoError(t, err)
		t.Setenv(name, value)
	}
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("HOME", cache)
	t.Chdir(t.TempDir())
	return cache
}

// enterTinyModule changes into a new module that stands in for a user's. Its program links in a moment.
func enterTinyModule(t *testing.T) Program {
	enterEmptyFolder(t)
	write(t, "go.mod", `module example.com/tiny
go 1.26.0
require (
	k8s.io/kubernetes v1.40.2
	k8s.io/client-go v0.40.2
	`+Module+` v0.0.0
)
replace `+Module+` => ./truescale
replace k8s.io/kubernetes => ./kubernetes
replace k8s.io/client-go => ./client-go
`)
	write(t, "kubernetes/go.mod", "module k8s.io/kubernetes\n")
	write(t, "truescale/go.mod", "module "+Module+"\n")
	write(t, "truescale/pkg/apiserver/server.go", "package apiserver\nimport _ \""+productPackage+"\"\n")
	write(t, "truescale/internal/product/version.go", "package product\n")
	write(t, "truescale/internal/product/VERSION", "7.8.9\r\n")
	write(t, "client-go/go.mod", "module k8s.io/client-go\n")
	write(t, "client-go/pkg/version/version.go", `package version
var gitVersion, gitMajor, gitMinor string
func Get() string { return gitVersion + " " + gitMajor + " " + gitMinor }
`)
	writeMain(t, "first")
	program, err := CustomAPIServer(t.Context(), ".")
	require.NoError(t, err)
	return program
}

func writeMain(t *testing.T, word string) {
	write(t, "main.go", fmt.Sprintf(`package main
import "k8s.io/client-go/pkg/version"
import _ "%s/pkg/apiserver"
func main() { print(%q, " ", version.Get()) }
`, Module, word))
}

func write(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
}

func output(t *testing.T, binary string) string {
	out, err := exec.CommandContext(t.Context(), binary).CombinedOutput()
	require.NoError(t, err)
	return string(out)
}

func TestUpdate(t *testing.T) {
	program := enterTinyModule(t)
	var builders errgroup.Group
	for range 4 {
		builders.Go(func() error {
			_, err := update(t.Context(), program)
			return err
		})
	}
	require.NoError(t, builders.Wait(), "builds at the same time")

	binary, err := update(t.Context(), program)
	require.NoError(t, err)
	stamp := " v1.40.2+truescale.7.8.9 1 40"
	assert.Equal(t, "first"+stamp, output(t, binary))
	assert.NoDirExists(t, "_output", "a user's tree is left alone")

	// This hard link keeps the old file, as a running program would.
	running := filepath.Join(t.TempDir(), "running")
	require.NoError(t, os.Link(binary, running))
	_, err = update(t.Context(), program)
	require.NoError(t, err)
	before, _ := os.Stat(running)
	after, _ := os.Stat(binary)
	assert.True(t, os.SameFile(before, after), "an up-to-date binary is not linked again")

	writeMain(t, "second")
	_, err = update(t.Context(), program)
	require.NoError(t, err)
	assert.Equal(t, "second"+stamp, output(t, binary))
	assert.Equal(t, "first"+stamp, output(t, running), "the old file is replaced, not overwritten")

	write(t, "main.go", "package main\nfunc main() { missing() }\n")
	_, err = update(t.Context(), program)
	require.ErrorContains(t, err, "undefined: missing")
	assert.Equal(t, "second"+stamp, output(t, binary), "a failed build keeps the last binary")

	_, err = CustomAPIServer(t.Context(), "k8s.io/client-go/pkg/version")
	require.ErrorContains(t, err, "not a main package")
}

func TestProgramsWithoutOurCodeCarryThePlainVersion(t *testing.T) {
	custom := enterTinyModule(t)
	write(t, "main.go", "package main\nfunc main() {}\n")
	for _, program := range []Program{StockAPIServer, custom} {
		version, err := program.version(t.Context(), goTool{})
		require.NoError(t, err)
		assert.Equal(t, "v1.40.2", version, program.Package)
	}
}

func TestOutsideAModule(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Ensure(t.Context(), Etcd)
	require.ErrorContains(t, err, "in no Go module")
}
