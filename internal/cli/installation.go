package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/truescale/truescale/internal/build"
)

// installation is the folders that came with this binary: of a checkout, "make install" or a release.
type installation struct {
	// commands holds this binary, and helpers the programs that it runs.
	commands, helpers string
}

// findInstallation never looks on the PATH, where kube-apiserver would be the stock one.
func findInstallation(binDir string) (installation, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return installation{}, fmt.Errorf("finding this program's folder: %w", err)
	}
	found := installation{commands: filepath.Dir(self)}
	libexec := filepath.Join(found.commands, "..", build.HelperDir)
	switch {
	case binDir != "":
		found.helpers, err = filepath.Abs(binDir)
	case !exists(libexec) && exists(filepath.Join(found.commands, build.APIServer.Name())):
		found.helpers = found.commands
	default:
		found.helpers = libexec
	}
	return found, err
}

func (i installation) program(p build.Program) (string, error) {
	path := filepath.Join(i.helpers, p.Name())
	if !exists(path) {
		return "", fmt.Errorf(`%s is missing from %q: run "make build" or "make install", unpack the whole release, or name its folder with --bin-dir`, p.Name(), i.helpers)
	}
	return path, nil
}

// example is the path of the README's manifest, or empty.
func (i installation) example() string {
	// These are its folders after "make install", in a release and in a checkout.
	for _, dir := range []string{"../" + build.ShareDir, "..", "../.."} {
		if path := filepath.Join(i.commands, dir, build.Example); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
