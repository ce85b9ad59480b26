package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const imageName = "registry.example.com/kube-apiserver:v1"

// optionsFor returns options with one small program for each architecture.
func optionsFor(t *testing.T, arches ...string) options {
	dir := t.TempDir()
	o := options{name: imageName, output: filepath.Join(dir, "image.tar")}
	for _, arch := range arches {
		require.NoError(t, os.WriteFile(filepath.Join(dir, arch), program(arch, ""), 0o600))
		o.servers = append(o.servers, arch+"="+filepath.Join(dir, arch))
	}
	return o
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readArchive checks the archive, and returns its images by their architecture.
func readArchive(t *testing.T, archive string) map[string]v1.Image {
	dir := t.TempDir()
	out, err := exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()
	require.NoError(t, err, string(out))
	top := must(layout.ImageIndexFromPath(dir))
	require.NoError(t, validate.Index(top))
	named := must(top.IndexManifest()).Manifests
	require.Len(t, named, 1)
	assert.Equal(t, imageName, named[0].Annotations["io.containerd.image.name"])

	index := must(top.ImageIndex(named[0].Digest))
	images := map[string]v1.Image{}
	for _, descriptor := range must(index.IndexManifest()).Manifests {
		image := must(index.Image(descriptor.Digest))
		assert.Equal(t, types.OCIManifestSchema1, descriptor.MediaType)
		for _, layer := range must(image.Manifest()).Layers {
			assert.Equal(t, types.OCILayer, layer.MediaType)
		}
		images[descriptor.Platform.Architecture] = image
	}
	return images
}

func executables(t *testing.T, image v1.Image) map[string]string {
	files := map[string]string{}
	archive := tar.NewReader(mutate.Extract(image))
	for header, err := archive.Next(); err != io.EOF; header, err = archive.Next() {
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg && header.Mode == 0o755 {
			files["/"+header.Name] = string(must(io.ReadAll(archive)))
		}
	}
	return files
}

func TestAnEmptyBase(t *testing.T) {
	o := optionsFor(t, "amd64", "arm64")
	require.NoError(t, o.run(t.Context()))
	images := readArchive(t, o.output)
	require.Len(t, images, 2)
	for arch, image := range images {
		assert.Equal(t, map[string]string{serverPath: string(program(arch, ""))}, executables(t, image))
		file := must(image.ConfigFile())
		assert.Equal(t, "linux/"+arch, file.Platform().String())
		assert.Equal(t, v1.Config{Entrypoint: []string{serverPath}, Env: []string{"PATH=/usr/local/bin"}}, file.Config)
	}

	again := optionsFor(t, "amd64", "arm64")
	require.NoError(t, again.run(t.Context()))
	assert.Equal(t, must(os.ReadFile(o.output)), must(os.ReadFile(again.output)), "the same binaries give the same archive")
}

func TestABaseFromARegistry(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	// Like the stock image, this one has Docker's media types and an entrypoint of its own.
	base := must(random.Image(64, 2))
	file := must(base.ConfigFile())
	file.OS, file.Architecture = "linux", "arm64"
	file.Config = v1.Config{Entrypoint: []string{"/go-runner"}, Env: []string{"PATH=/bin", "SSL_CERT_FILE=/roots"}}
	o := optionsFor(t, "arm64")
	o.base = server.Listener.Addr().String() + "/base:1"
	require.NoError(t, remote.Write(must(name.ParseReference(o.base)), must(mutate.ConfigFile(base, file))))

	require.NoError(t, o.run(t.Context()))
	image := readArchive(t, o.output)["arm64"]
	assert.Equal(t, string(program("arm64", "")), executables(t, image)[serverPath])
	built := must(image.ConfigFile())
	assert.Equal(t, file.RootFS.DiffIDs, built.RootFS.DiffIDs[:2])
	assert.Equal(t, v1.Config{Entrypoint: []string{"/go-runner"}, Env: []string{"SSL_CERT_FILE=/roots", "PATH=/usr/local/bin:/bin"}}, built.Config)

	for want, change := range map[string]func(*options){
		"it is for linux/arm64, not for linux/amd64": func(o *options) { o.servers, o.check = []string{"amd64=unbuilt"}, true },
		"MANIFEST_UNKNOWN":                           func(o *options) { o.base += "-missing" },
		"must have the form":                         func(o *options) { o.name = "kube-apiserver" },
		"no-such-binary":                             func(o *options) { o.servers = []string{"arm64=no-such-binary"} },
	} {
		bad := o
		change(&bad)
		require.ErrorContains(t, bad.run(t.Context()), want)
	}
	assert.Len(t, readArchive(t, o.output), 1, "a failure keeps the earlier archive")
}

func TestAnotherProgram(t *testing.T) {
	o := optionsFor(t, "amd64")
	o.program = "kubectl-replicas"
	require.NoError(t, o.run(t.Context()))
	image := readArchive(t, o.output)["amd64"]
	assert.Equal(t, map[string]string{"/usr/local/bin/kubectl-replicas": string(program("amd64", ""))}, executables(t, image))
	assert.Equal(t, []string{"/usr/local/bin/kubectl-replicas"}, must(image.ConfigFile()).Config.Entrypoint)
}
