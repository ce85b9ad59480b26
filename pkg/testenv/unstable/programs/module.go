package programs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const testenvModule = Module + "/pkg/testenv"

// module says where a program is built from, and where its binary goes.
type module struct {
	// dir is the folder of the source. It is empty if version is set.
	dir string
	// version, if set, is the version of truescale to download. Its source can never change.
	version string
	// scratch is true if the module of the working directory does not depend on the server, so that
	// the program is built in a temporary module that does.
	scratch bool
	output  string
}

// findModule chooses the module of the working directory if that can build the program. That is so in
// this project, and in a module that imports the server. Any other module requires only the test
// environment, and gets the programs of the same version.
func findModule(ctx context.Context, p Program) (module, error) {
	goMod, err := goTool{}.run(ctx, "env", "GOMOD")
	if err != nil {
		return module{}, err
	}
	if goMod == "" || goMod == os.DevNull {
		return module{}, fmt.Errorf("the working directory is in no Go module: run from your module's folder, or set %s to a folder of ready programs", BinDirVariable)
	}
	dir := filepath.Dir(goMod)
	server, err := listModule(ctx, Module)
	switch {
	case err != nil:
		return module{}, err
	case server.Main && server.Dir == dir:
		return module{dir: dir, output: filepath.Join(dir, "_output")}, nil
	case server.Error == nil || p.custom:
		return module{dir: dir}.cachedAs(shortHash(goMod))
	}

	testenv, err := listModule(ctx, testenvModule)
	if testenv.Replace != nil {
		testenv = *testenv.Replace
	}
	switch {
	case err != nil:
		return module{}, err
	case testenv.Error != nil:
		return module{}, errors.New(testenv.Error.Err)
	case testenv.Version == "":
		checkout := filepath.Join(testenv.Dir, "..", "..")
		return module{dir: checkout, scratch: true}.cachedAs(shortHash(checkout))
	case testenv.Path != testenvModule:
		return module{}, fmt.Errorf("the test environment is replaced by %s, whose programs it cannot build: build them there, and set %s to their folder", testenv.Path, BinDirVariable)
	default:
		return module{version: testenv.Version, scratch: true}.cachedAs(testenv.Version)
	}
}

// cachedAs puts the binaries in the user's cache directory, because we should not write into someone
// else's source tree.
func (m module) cachedAs(name string) (module, error) {
	cache, err := os.UserCacheDir()
	m.output = filepath.Join(cache, "truescale", name)
	return m, err
}

// listedModule is what "go list -m -json" prints.
type listedModule struct {
	Path, Version, Dir string
	Main               bool
	Replace            *listedModule
	// Error is set if the module of the working directory does not depend on this one.
	Error *struct{ Err string }
}

func listModule(ctx context.Context, path string) (listed listedModule, err error) {
	out, err := goTool{}.run(ctx, "list", "-m", "-e", "-json", path)
	if err != nil {
		return listed, err
	}
	err = json.Unmarshal([]byte(out), &listed)
	return listed, err
}

// declareSources reads every source folder of the module, so that "go test" does not reuse a stale
// result. "go test" runs a test again only when a file that the test process itself read has changed,
// and it does not see the files that our child process, the compiler, reads.
func (m module) declareSources() {
	// A folder that cannot be read holds no source.
	_ = filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != m.dir && entry.IsDir() && strings.ContainsAny(entry.Name()[:1], "._") {
			return filepath.SkipDir
		}
		return nil
	})
}

// compile runs "go build", which leaves an up-to-date target alone.
func (m module) compile(ctx context.Context, p Program, target string, env []string, flags ...string) error {
	tool := goTool{env: env}
	if m.scratch {
		dir, err := os.MkdirTemp("", "truescale-build-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if tool, err = m.writeScratch(ctx, dir); err != nil {
			return err
		}
	}
	version, err := p.version(ctx, tool)
	if err != nil {
		return err
	}
	ldflags := strings.TrimSpace(linkerFlags(version) + " " + p.LinkerFlags)
	args := append([]string{"build", "-buildvcs=false", "-ldflags", ldflags, "-o", target}, flags...)
	_, err = tool.run(ctx, append(args, p.Package)...)
	return err
}

func shortHash(text string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}
