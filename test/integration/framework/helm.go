package framework

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

// Helm3 and Helm4 return the path of a Helm binary, which they fetch from conda-forge on first use.
var (
	Helm3 = fetchHelm("3.19.0")
	Helm4 = fetchHelm("4.2.0")
)

// fetchHelm installs a version of Helm under _output, unless it is there.
// Several test packages may ask at once.
func fetchHelm(version string) func(testing.TB) string {
	return Once(func(ctx context.Context) (string, error) {
		prefix, err := filepath.Abs("../../../_output/helm/" + version)
		if err != nil {
			return "", err
		}
		if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
			return "", err
		}
		held, err := fileutil.LockFile(prefix+".lock", os.O_WRONLY|os.O_CREATE, 0o644)
		if err != nil {
			return "", err
		}
		defer held.Close()
		binary := filepath.Join(prefix, "bin", "helm")
		if fileutil.Exist(binary) {
			return binary, nil
		}
		output, err := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "kubernetes-helm="+version).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("fetching Helm %s from conda-forge with micromamba: %w\n%s", version, err, output)
		}
		return binary, nil
	})
}
