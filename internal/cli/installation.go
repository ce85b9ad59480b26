package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// installation holds the folders that came with this binary, whether from a checkout, from "make
// install" or from a release archive.
type installation struct {
	// commands is the folder of this binary, and helpers is the folder of the programs that it runs.
	commands, helpers string
}

// findInstallation finds the folders relative to this binary. It never searches the PATH, because a
// kube-apiserver there would be the stock one.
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
	case !exists(libexec) && exists(filepath.Join(found.commands, programs.APIServer.Name())):
		found.helpers = found.commands
	default:
		found.helpers = libexec
	}
	return found, err
}

func (i installation) program(p programs.Program) (string, error) {
	path := filepath.Join(i.helpers, p.Name())
	if !exists(path) {
		return "", fmt.Errorf(`%s is missing from %q: run "make build" or "make install", unpack the whole release, or name its folder with --bin-dir`, p.Name(), i.helpers)
	}
	return path, nil
}

// example returns the path of the manifest that the README uses, or "" if it is not installed.
func (i installation) example() string {
	// The manifest is in one of these places: after "make install", in a release archive, or in a
	// checkout.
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
