package cluster

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	imagespec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
	"github.com/truescale/truescale/test/integration/framework"
)

// hostVariable names the folder that TestSlowImageUnderKubeadm has prepared for its second half.
const hostVariable = "TRUESCALE_KUBEADM_HOST"

// TestSlowImageUnderKubeadm builds the image and kubeadm. It then runs itself again in new Linux
// namespaces, where it can use kubeadm's fixed ports and paths, and can reach nothing else.
func TestSlowImageUnderKubeadm(t *testing.T) {
	framework.SlowOnly(t)
	if dir := os.Getenv(hostVariable); dir != "" {
		host{t: t, dir: dir}.runControlPlane()
		return
	}
	dir := t.TempDir()
	framework.Succeed(t, inFolder(t, root, "make", "image", "ARCHES="+runtime.GOARCH, "IMAGE_DIR="+dir))
	pluginRoot := filepath.Join(dir, "plugin")
	_, plugin := unpackImage(t, filepath.Join(dir, "kubectl-replicas.tar"), pluginRoot)
	require.Contains(t, framework.Succeed(t, exec.Command(filepath.Join(pluginRoot, plugin.Entrypoint[0]), "controller", "--help")), "--listen")
	framework.Succeed(t, inFolder(t, root, "hack/go-upstream.sh", "build", "-o", filepath.Join(dir, "kubeadm"),
		"-ldflags", "-s -w -X k8s.io/component-base/version.gitVersion="+kubernetesVersion(t), "k8s.io/kubernetes/cmd/kubeadm"))
	framework.Program(t, build.Truescale)

	self := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	self.Env = append(self.Environ(), hostVariable+"="+dir, programs.BinDirVariable+"="+filepath.Dir(framework.Program(t, programs.Etcd)))
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out := framework.Succeed(t, self)
	require.Contains(t, out, "--- PASS: "+t.Name())
	t.Log(out)
}

func kubernetesVersion(t *testing.T) string {
	file, err := modfile.ParseLax("go.mod", read(t, filepath.Join(root, "go.mod")), nil)
	require.NoError(t, err)
	i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == "k8s.io/kubernetes" })
	return file.Require[i].Mod.Version
}

// unpackImage unpacks this machine's image from an OCI archive into rootfs, and returns its name and its configuration.
func unpackImage(t *testing.T, archive, rootfs string) (string, imagespec.ImageConfig) {
	layout := t.TempDir()
	framework.Succeed(t, inFolder(t, layout, "tar", "-xf", archive))
	blob := func(d imagespec.Descriptor) string {
		return filepath.Join(layout, "blobs", d.Digest.Algorithm().String(), d.Digest.Encoded())
	}
	named := readJSON[imagespec.Index](t, filepath.Join(layout, "index.json")).Manifests[0]
	platforms := readJSON[imagespec.Index](t, blob(named)).Manifests
	require.Len(t, platforms, 1)
	require.Equal(t, runtime.GOARCH, platforms[0].Platform.Architecture)

	manifest := readJSON[imagespec.Manifest](t, blob(platforms[0]))
	require.NoError(t, os.MkdirAll(rootfs, 0o755))
	for _, layer := range manifest.Layers {
		framework.Succeed(t, inFolder(t, rootfs, "tar", "-xzf", blob(layer)))
	}
	return named.Annotations["io.containerd.image.name"], readJSON[imagespec.Image](t, blob(manifest.Config)).Config
}

func readJSON[T any](t *testing.T, file string) (value T) {
	require.NoError(t, json.Unmarshal(read(t, file), &value))
	return value
}
