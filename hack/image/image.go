package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// serverPath is where the stock image has its binary, which ours therefore replaces on that base.
const serverPath = "/usr/local/bin/kube-apiserver"

var emptyImage = mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)

// baseImage returns the named image, or an empty one if there is no name.
func baseImage(ctx context.Context, base string, platform v1.Platform) (v1.Image, error) {
	if base == "" {
		return mutate.ConfigFile(emptyImage, &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}})
	}
	reference, err := name.ParseReference(base)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(reference, remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	// An image that exists for one platform only is returned whichever platform we ask for.
	if config.OS != platform.OS || config.Architecture != platform.Architecture {
		return nil, fmt.Errorf("it is for %s/%s, not for %s", config.OS, config.Architecture, platform)
	}
	return asOCI(image, config)
}

// asOCI returns the image with OCI's media types. Many images have Docker's, which name the same formats.
func asOCI(image v1.Image, config *v1.ConfigFile) (v1.Image, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	converted := emptyImage
	for _, layer := range layers {
		mediaType, err := layer.MediaType()
		if err != nil {
			return nil, err
		}
		if mediaType == types.DockerLayer {
			mediaType = types.OCILayer
		}
		if converted, err = mutate.Append(converted, mutate.Addendum{Layer: layer, MediaType: mediaType}); err != nil {
			return nil, err
		}
	}
	return mutate.ConfigFile(converted, config)
}

// addProgram adds the binary to the image at the path destination, in a layer of its own.
func addProgram(image v1.Image, binary, destination string) (v1.Image, error) {
	layer, err := programLayer(binary, destination)
	if err != nil {
		return nil, err
	}
	image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{CreatedBy: "truescale: make image"}})
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := *file.Config.DeepCopy()
	// kubeadm's static pod names the command without its folder.
	folders := []string{path.Dir(destination)}
	config.Env = slices.DeleteFunc(config.Env, func(variable string) bool {
		value, isPath := strings.CutPrefix(variable, "PATH=")
		if isPath {
			folders = append(folders, value)
		}
		return isPath
	})
	config.Env = append(config.Env, "PATH="+strings.Join(folders, ":"))
	if len(config.Entrypoint) == 0 {
		config.Entrypoint, config.Cmd = []string{destination}, nil
	}
	return mutate.Config(image, config)
}

func programLayer(binary, destination string) (v1.Layer, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, dir := range []string{"usr/", "usr/local/", "usr/local/bin/"} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}))
	}
	if err := errors.Join(err, addFile(archive, destination[1:], 0o755, content), archive.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
